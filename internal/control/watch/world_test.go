package watch_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing/synctest"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/job"
)

var (
	jobID       = api.JobID("train", "key")
	liveAttempt = jobID + "-abcde-2"
	liveHint    = job.Hint{JobID: jobID, Attempt: 2}
	running     = job.Observation{Phase: job.PhaseRunning}
)

// world is all that a watcher talks to. It has one job, whose second attempt is on a watched target.
type world struct {
	record job.Record
	start  time.Time
	// unlisted keeps the cache from ever finishing its first list.
	unlisted bool
	watchErr error

	mu                sync.Mutex
	lease             job.Lease
	seen              job.Observation
	changed           func(attempt string)
	failingReconciles int
	past              history
}

// history is what watchers have done.
type history struct {
	watches    int
	wakeUps    []job.Hint
	reconciles []reconcile
}

type reconcile struct {
	After time.Duration
	Seen  job.Observation
}

type targetSettings struct {
	job.TargetSettings
	watchKey string
}

func (s targetSettings) WatchKey() string { return s.watchKey }

func newWorld() *world {
	w := &world{start: time.Now(), seen: running}
	w.record.ID = jobID
	w.record.Spec = &job.Spec{Targets: []job.Target{
		{Name: "announcing", Settings: targetSettings{}},
		{Name: "watched", Settings: targetSettings{watchKey: "key"}},
	}}
	w.record.Attempts = []api.Attempt{
		{Number: 1, Placement: api.Placement{Target: "announcing"}},
		{Number: 2, Placement: api.Placement{Target: "watched"}, BackendName: liveAttempt},
	}
	return w
}

func (w *world) watcher() *watch.Watcher {
	return &watch.Watcher{
		Store: w, Backends: w, WakePublisher: w, Reconcile: w.reconcile, Timing: timing, Log: slog.New(slog.DiscardHandler),
	}
}

func (w *world) history() history {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.past
}

// change gives the attempt a new state, and waits until the watcher has dealt with it.
func (w *world) change(seen job.Observation) {
	w.mu.Lock()
	w.seen = seen
	w.changed(liveAttempt)
	w.mu.Unlock()
	synctest.Wait()
}

func (w *world) leaseToAnother(term time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lease = job.Lease{Until: time.Now().Add(term), Version: w.lease.Version.Add(1)}
}

func (w *world) leaseLeft() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Until(w.lease.Until)
}

func (w *world) Get(_ context.Context, id string) (job.Record, error) {
	if id != jobID {
		return job.Record{}, job.ErrNotFound
	}
	return w.record, nil
}

func (*world) Watched(context.Context) ([]string, error) { return []string{jobID}, nil }

func (w *world) Lease(context.Context, string) (job.Lease, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lease, nil
}

func (w *world) SaveLease(_ context.Context, _ string, lease *job.Lease) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !lease.Version.Equal(w.lease.Version) {
		return job.ErrConflict
	}
	lease.Version = lease.Version.Add(1)
	w.lease = *lease
	return nil
}

func (w *world) Wake(_ context.Context, hint job.Hint) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.past.wakeUps = append(w.past.wakeUps, hint)
	return nil
}

func (w *world) reconcile(_ context.Context, hint job.Hint, observe func(job.Run) (job.Observation, bool)) error {
	seen, _ := observe(w.record.Run(hint.Attempt))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.past.reconciles = append(w.past.reconciles, reconcile{time.Since(w.start), seen})
	if len(w.past.reconciles) <= w.failingReconciles {
		return errors.New("the store is down")
	}
	return nil
}

func (w *world) Watch(ctx context.Context, _ job.Target, changed func(string)) (backend.Cache, func(), error) {
	if w.watchErr != nil {
		return nil, nil, w.watchErr
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.past.watches++
	w.changed = changed
	if w.Listed() {
		changed(liveAttempt)
	}
	return w, func() { <-ctx.Done() }, nil
}

func (w *world) Listed() bool { return !w.unlisted }

func (w *world) Observe(job.Run) (job.Observation, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen, w.Listed()
}

func (w *world) Live() (string, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return liveAttempt, w.Listed() && w.seen.Phase.Live()
}
