// Package watch reconciles jobs as their backend changes, for a backend that does not announce its changes.
// No process stays up: a watcher is one call of a function. It holds a lease on a target's WatchKey,
// such as a cluster's namespace, while that has live attempts.
//
// The lease only saves work. Two watchers at once are harmless, and without any
// the records' timers still move every job.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
)

// Timing says how long a watcher lasts.
type Timing struct {
	// Term is how far ahead a lease runs, and so how long a watcher outlasts the last live attempt.
	Term time.Duration
	// Window is how long one call may watch before it hands over.
	Window time.Duration
}

// DefaultTiming ends a window well before a push's ack deadline of 10 minutes.
func DefaultTiming() Timing { return Timing{Term: 30 * time.Second, Window: 8 * time.Minute} }

// guarantee is the least time for which a watcher runs after a wake-up has been handled.
func (t Timing) guarantee() time.Duration { return t.Term / 3 }

// Store keeps records and leases.
type Store interface {
	Get(ctx context.Context, id string) (job.Record, error)
	Lease(ctx context.Context, key string) (job.Lease, error)
	// SaveLease returns job.ErrConflict unless the lease's version is the stored one.
	SaveLease(ctx context.Context, key string, lease *job.Lease) error
	// Watched returns one job for each WatchKey that has live attempts.
	Watched(ctx context.Context) ([]string, error)
}

// WakePublisher asks for a call of Watcher.Watch.
type WakePublisher interface {
	Wake(ctx context.Context, hint job.Hint) error
}

// Reconcile brings a job up to date. It may take an attempt's state from seen, where that has it.
type Reconcile func(ctx context.Context, hint job.Hint, seen func(job.Run) (job.Observation, bool)) error

// Watcher holds what watching needs. Every field is required.
type Watcher struct {
	Store         Store
	Backends      backend.Watcher
	WakePublisher WakePublisher
	Reconcile     Reconcile
	Timing        Timing
	Log           *slog.Logger
}

// Watch watches the target of the hinted attempt, unless another call does.
// The target comes from the job's record, so a forged hint can point nowhere else.
func (w *Watcher) Watch(ctx context.Context, hint job.Hint) error {
	record, err := w.Store.Get(ctx, hint.JobID)
	if errors.Is(err, job.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if hint.Attempt == 0 {
		hint.Attempt = len(record.Attempts)
	}
	if hint.Attempt < 1 || hint.Attempt > len(record.Attempts) || record.Run(hint.Attempt).Target.WatchKey() == "" {
		return nil
	}
	target := record.Run(hint.Attempt).Target
	s := &watchSession{Watcher: w, target: target, log: w.Log.With("target", target.Name)}
	if s.lease, err = w.Store.Lease(ctx, target.WatchKey()); err != nil {
		return err
	}
	if time.Until(s.lease.Until) > w.Timing.guarantee() {
		return nil
	}
	if err := s.extend(ctx, w.Timing.Term); errors.Is(err, job.ErrConflict) {
		return nil
	} else if err != nil {
		return err
	}
	return s.run(ctx)
}

// Revive wakes a watcher for each WatchKey that has live attempts, in case the last one died.
func (w *Watcher) Revive(ctx context.Context) error {
	ids, err := w.Store.Watched(ctx)
	errs := []error{err}
	for _, id := range ids {
		errs = append(errs, w.WakePublisher.Wake(ctx, job.Hint{JobID: id}))
	}
	return errors.Join(errs...)
}
