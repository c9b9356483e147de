package packs_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/control/packs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

var launchedAt = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// oneReport is a store with some records, and a work bucket in which every object is the same report.
type oneReport struct {
	packs.Store
	packs.Objects
	packs.Topics
	records map[string]job.Record
	content []byte
	events  int
}

func (w *oneReport) GetAll(context.Context, []string) (map[string]job.Record, error) {
	return maps.Clone(w.records), nil
}

func (w *oneReport) SaveAll(_ context.Context, records []job.Record) error {
	for _, record := range records {
		w.records[record.ID] = record
	}
	return nil
}

func (w *oneReport) Read(context.Context, api.Location, int64, int64) ([]byte, error) {
	return w.content, nil
}

func (w *oneReport) PublishEvents(_ context.Context, events []job.Event) error {
	w.events += len(events)
	return nil
}

func (*oneReport) DependentsOf(context.Context, []job.Record) ([]string, error) { return nil, nil }

func (*oneReport) WakePacker(context.Context) error { return nil }

// launch stores a pack whose machine has been asked for, and its members.
func (w *oneReport) launch(ids ...string) string {
	spec := job.Spec{
		Roles:   []job.Role{{Replicas: 1, Program: job.Program{Image: "alpine", Script: "true"}}},
		Targets: []job.Target{{Name: "only", Shapes: []job.Shape{{Machines: []job.Machine{{HourlyCost: 1}}}}}},
		Timeout: time.Hour, Retry: job.Retry{Preemptions: 1},
		Agent: &job.Agent{Bucket: "work", Copy: true}, Packing: &job.Packing{Size: 2, Parallel: 1},
	}
	var waiting []job.Record
	for _, id := range ids {
		waiting = append(waiting, job.Arrival{ID: id, Nonce: "abc23"}.Accept(spec, launchedAt))
	}
	pack, members := job.NewPack(waiting, launchedAt)
	for pack.Launch.Calls == 0 {
		pack = job.Decide(pack, job.Facts{}, launchedAt).Record
	}
	for _, record := range append(members, pack) {
		w.records[record.ID] = record
	}
	return pack.ID
}

// Any job can write a report. In these, OURS and THEIRS stand for the ids of two packs.
func FuzzAReportSpeaksOnlyForItsOwnMembers(f *testing.F) {
	const succeeded = `"attempt":1,"reason":"Completed","exitCode":0`
	ours, theirs := []string{api.JobID("a", ""), api.JobID("b", "")}, api.JobID("c", "")
	ending := func(id, rest string) string { return `{"job":"` + id + `",` + rest + `}` }
	report := func(pack string, endings ...string) string {
		return `{"pack":"` + pack + `","number":1,"endings":[` + strings.Join(endings, ",") + `]}`
	}
	f.Add(report("OURS", ending(ours[0], succeeded+`,"result":{"n": "<1>"},"logLength":9`), ending(theirs, succeeded)))
	f.Add(report("THEIRS", ending(ours[0], succeeded), ending(theirs, succeeded)))
	f.Add(report("OURS", ending("OURS", succeeded), ending(ours[1], `"attempt":1,"reason":"Cancelled"`)))
	f.Add(report("OURS", ending(ours[0], `"attempt":1,"reason":"Infrastructure"`), ending(ours[0], succeeded)))
	f.Add(report("OURS", ending(ours[1], `"attempt":1,"reason":"ExitCode","exitCode":3,"logTail":"é\n","warnings":["w"],`+
		`"startedAt":"2026-01-01T00:00:09+01:00","finishedAt":"2027-01-01T00:00:00Z",`+
		`"usage":{"peakMemoryBytes":1,"cpuSeconds":1e300}`)))
	f.Add(report("OURS", ending(ours[0], `"attempt":1,"reason":"DiskFull","message":"`+strings.Repeat("é", 20_000)+`"`)))

	f.Fuzz(func(t *testing.T, text string) {
		w := &oneReport{records: map[string]job.Record{}}
		pack, other := w.launch(ours...), w.launch(theirs)
		w.content = []byte(strings.NewReplacer("OURS", pack, "THEIRS", other).Replace(text))
		before, now := maps.Clone(w.records), launchedAt.Add(time.Minute)
		p := packs.Packs{
			Store: w, Objects: w, Topics: w, Retention: time.Hour,
			Now: func() time.Time { return now }, Log: slog.New(slog.DiscardHandler),
		}
		for range 2 { // A notification can come twice.
			expect.NoError(t, p.Collect(t.Context(), api.Location{Bucket: "work", Name: protocol.ReportName(pack, 1)}))
		}

		var said protocol.Report
		isOurs := json.Unmarshal(w.content, &said) == nil && said.Pack == pack
		ended := 0
		for id, record := range w.records {
			if !isOurs || !slices.Contains(ours, id) {
				expect.Equal(t, id, job.Encode(record), job.Encode(before[id]))
			}
			if record.State.Terminal() {
				ended++
			}
			expectSound(t, record, said.Endings, now)
		}
		expect.Equal(t, "events", w.events, ended)
	})
}

func expectSound(t *testing.T, record job.Record, said []protocol.Ending, now time.Time) {
	t.Helper()
	isSuccess := func(e protocol.Ending) bool {
		return e.Job == record.ID && e.Attempt == 1 && e.Reason == protocol.Completed && e.ExitCode != nil && *e.ExitCode == 0
	}
	stored, attempt := job.Encode(record), record.Current()
	switch {
	case record.State == api.Succeeded && !slices.ContainsFunc(said, isSuccess), record.State == api.Cancelled:
		t.Errorf("nothing gives this end: %s", stored)
	case len(stored) > 64<<10:
		t.Errorf("the record has %d bytes", len(stored))
	case attempt.FinishedAt.After(now), attempt.StartedAt.After(attempt.FinishedAt), record.EstimatedCost < 0:
		t.Errorf("these times cannot be: %s", stored)
	}
	var read job.Record
	expect.NoError(t, json.Unmarshal([]byte(stored), &read))
	expect.Equal(t, "the record as it reads back", job.Encode(read), stored)
}
