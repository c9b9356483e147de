package bench

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/reconcile"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

// fleet is the store and the backend of the real reconcile code, under a simulated clock.
// The embedded interfaces stand for what running jobs never call.
type fleet struct {
	reconcile.Store
	backend.Runner
	reconcile.Queues

	mu      sync.Mutex
	now     time.Time
	records map[string]job.Record
	due     map[string]time.Time
	ends    map[string]time.Time
	reads   int
	// longestSilence is the most time from a job's end to its event.
	longestSilence time.Duration
	announced      int
	loop           *reconcile.Reconciler
}

func (f *fleet) Get(_ context.Context, id string) (job.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.records[id], nil
}

func (f *fleet) Save(_ context.Context, record *job.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	record.Version = f.now
	f.records[record.ID], f.due[record.ID] = *record, record.DueAt
	return nil
}

func (f *fleet) Due(_ context.Context, by time.Time, limit int) (ids []string, _ error) {
	for id, at := range f.due {
		if !at.IsZero() && !at.After(by) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return f.due[a].Compare(f.due[b]) })
	return ids[:min(len(ids), limit)], nil
}

func (f *fleet) Launch(context.Context, job.Run) (job.Observation, error) {
	return job.Observation{Phase: job.PhaseRunning, UID: "uid"}, nil
}

// Observe is one GetJob, as it is in the Batch adapter.
func (f *fleet) Observe(_ context.Context, run job.Run) (job.Observation, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads++
	if end, ends := f.ends[run.JobID]; ends && !end.After(f.now) {
		return job.Observation{Phase: job.PhaseEnded, UID: "uid", Outcome: api.Outcome{Reason: api.ReasonCompleted}}, nil
	}
	return job.Observation{Phase: job.PhaseRunning, UID: "uid"}, nil
}

func (f *fleet) PublishEvent(_ context.Context, event job.Event) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.longestSilence = max(f.longestSilence, f.now.Sub(f.ends[event.Attributes["jobId"]]))
	f.announced++
	return nil
}

func (f *fleet) Enqueue(ctx context.Context, ids []string) error {
	return f.loop.ReconcileAll(ctx, ids)
}
func (*fleet) Dependents(context.Context, string, bool) ([]string, error)                 { return nil, nil }
func (*fleet) Release(context.Context, job.Run) error                                     { return nil }
func (*fleet) Limited(string) bool                                                        { return false }
func (*fleet) CheckInputs(context.Context, *job.Spec) job.FileCheck                       { return job.FileCheck{} }
func (*fleet) ReadAccounts(context.Context, api.Location, []int) map[int]protocol.Account { return nil }

func (*fleet) Of(context.Context, *job.Record) (job.Hold, error) { return job.Hold{}, nil }

func (*fleet) CheckOutputs(context.Context, *job.Spec, time.Time) job.FileCheck {
	return job.FileCheck{}
}

// BenchmarkSafetyChecks starts 100,000 long jobs at 1,000 a minute. A further 1,000 end at all ages, with no notification.
func BenchmarkSafetyChecks(b *testing.B) {
	const (
		perMinute, rampMinutes, silent = 1000, 100, 1000
		youngMinutes, minutes          = 4 * 60, 16 * 60
	)
	cfg, err := config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]"))
	expect.NoError(b, err)
	f := &fleet{
		now:     time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
		records: map[string]job.Record{},
		due:     map[string]time.Time{},
		ends:    map[string]time.Time{},
	}
	f.loop = &reconcile.Reconciler{
		Store: f, Backend: f, Files: f, Events: f, Queues: f, Holds: f, Enqueuer: f, Retention: job.DefaultRetention,
		Now: func() time.Time { return f.now }, Log: slog.New(slog.DiscardHandler),
	}
	model := intake.Parse("a.job.yaml", []byte("image: alpine"), "model").Record(cfg, "nonce0", f.now)
	start := func(key string) string {
		record := model
		record.ID = api.JobID("", key)
		expect.NoError(b, f.loop.Start(b.Context(), record))
		return record.ID
	}
	for i := range silent {
		f.ends[start(fmt.Sprint("silent", i))] = f.now.Add(time.Duration(i) * 10 * time.Hour / silent)
	}
	sweeper, youngReads := reconcile.Sweeper{Reconciler: f.loop, Timers: f}, 0
	for minute := range minutes {
		for i := 0; minute < rampMinutes && i < perMinute; i++ {
			start(fmt.Sprint(minute, "-", i))
		}
		f.now = f.now.Add(time.Minute)
		if expect.NoError(b, sweeper.Sweep(b.Context(), f.now)); minute < youngMinutes {
			youngReads = f.reads
		}
	}
	if f.announced != silent {
		b.Fatalf("%d jobs were announced, want %d", f.announced, silent)
	}
	report("batchReadsPerSecond", float64(f.reads-youngReads)/((minutes-youngMinutes)*60))
	report("batchReadsPerSecondWhileYoung", float64(youngReads)/(youngMinutes*60))
	report("lostNoticeMinutes", f.longestSilence.Minutes())
}
