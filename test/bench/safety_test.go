package bench

import (
	"context"
	"fmt"
	"iter"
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
	"github.com/chutejobs/chute/internal/control/resync"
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
	records map[string]*job.Record
	slots   map[job.Slot][]*job.Record
	ends    map[string]time.Time
	// reads are the calls to Batch, and recordReads those of Firestore's documents that resyncs read.
	reads, recordReads int
	// longestSilence is the most time from a job's end to its event.
	longestSilence time.Duration
	announced      int
	loop           *reconcile.Reconciler
}

func (f *fleet) Get(_ context.Context, id string) (job.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return *f.records[id], nil
}

func (f *fleet) Save(_ context.Context, record *job.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	record.Version = f.now
	if f.records[record.ID] == nil {
		stored, slot := new(job.Record), job.SlotOf(record.ID)
		f.records[record.ID], f.slots[slot] = stored, append(f.slots[slot], stored)
	}
	*f.records[record.ID] = *record
	return nil
}

func (f *fleet) Due(_ context.Context, by time.Time, limit int) (ids []string, _ error) {
	for id, record := range f.records {
		if at := record.DueAt; !at.IsZero() && !at.After(by) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return f.records[a].DueAt.Compare(f.records[b].DueAt) })
	return ids[:min(len(ids), limit)], nil
}

func (f *fleet) InSlot(_ context.Context, slot job.Slot, before time.Time) iter.Seq2[job.Record, error] {
	return func(yield func(job.Record, error) bool) {
		for _, record := range f.slots[slot] {
			if record.ListKey() == "" || !record.CreatedAt.Before(before) {
				continue
			}
			f.recordReads++
			if !yield(*record, nil) {
				return
			}
		}
	}
}

// ListLive counts a call for each page. Batch documents no page size, so this takes a fifth of what Chute asks for.
func (f *fleet) ListLive(_ context.Context, _ job.Target, slot job.Slot) (map[string]job.Listed, error) {
	const pageSize = 100
	listing := make(map[string]job.Listed, len(f.slots[slot]))
	for _, record := range f.slots[slot] {
		if !f.hasEnded(record.ID) {
			listing[record.Current().BackendName] = job.Listed{Running: true}
		}
	}
	f.reads += len(listing)/pageSize + 1
	return listing, nil
}

func (f *fleet) hasEnded(id string) bool {
	end, ends := f.ends[id]
	return ends && !end.After(f.now)
}

func (f *fleet) Launch(context.Context, job.Run) (job.Observation, error) {
	return job.Observation{Phase: job.PhaseRunning, UID: "uid"}, nil
}

// Observe is one GetJob, as it is in the Batch adapter.
func (f *fleet) Observe(_ context.Context, run job.Run) (job.Observation, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads++
	if f.hasEnded(run.JobID) {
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

// BenchmarkSafetyChecks starts 100,000 long jobs as fast as Batch's quota allows, so that their checks come as close
// together as they can. A further 1,000 end at all ages, with no notification. The run covers each job's first own check.
func BenchmarkSafetyChecks(b *testing.B) {
	const (
		jobs, perMinute, silent = 100_000, 6000, 1000
		minutes                 = 7 * 60
	)
	cfg, err := config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]"))
	expect.NoError(b, err)
	f := &fleet{
		now:     time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
		records: map[string]*job.Record{},
		slots:   map[job.Slot][]*job.Record{},
		ends:    map[string]time.Time{},
	}
	f.loop = &reconcile.Reconciler{
		Store: f, Backend: f, Files: f, Events: f, Queues: f, Holds: f, Enqueuer: f, Retention: job.DefaultRetention,
		Now: func() time.Time { return f.now }, Log: slog.New(slog.DiscardHandler),
	}
	model := intake.Parse("a.job.yaml", []byte("image: alpine"), "model").Record(cfg, "nonce0", f.now)
	start := func(key string) string {
		record := model
		record.ID, record.CreatedAt = api.JobID("", key), f.now
		expect.NoError(b, f.loop.Start(b.Context(), record))
		return record.ID
	}
	for i := range silent {
		f.ends[start(fmt.Sprint("silent", i))] = f.now.Add(time.Duration(i) * 6 * time.Hour / silent)
	}
	sweeper := reconcile.Sweeper{Reconciler: f.loop, Timers: f}
	resyncer := resync.Resyncer{Store: f, Backends: f, Enqueuer: f.loop, Log: f.loop.Log}
	readsBy, worstHour := []int{0}, 0
	for minute := range minutes {
		for i := minute * perMinute; i < min((minute+1)*perMinute, jobs); i++ {
			start(fmt.Sprint(i))
		}
		f.now = f.now.Add(time.Minute)
		expect.NoError(b, sweeper.Sweep(b.Context(), f.now))
		expect.NoError(b, resyncer.Resync(b.Context(), f.now))
		readsBy = append(readsBy, f.reads)
		worstHour = max(worstHour, f.reads-readsBy[max(0, len(readsBy)-61)])
	}
	if f.announced != silent {
		b.Fatalf("%d jobs were announced, want %d", f.announced, silent)
	}
	report("batchReadsPerSecond", float64(worstHour)/3600)
	report("resyncReadsPerJobHour", float64(f.recordReads)/jobs/(minutes/60))
	report("lostNoticeMinutes", f.longestSilence.Minutes())
}
