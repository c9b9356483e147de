package watch

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
)

const (
	parallelJobs = 32
	// progressEvery keeps the counts of a large array from making its record a hot document.
	progressEvery = 2 * time.Second
)

// watchSession is one call's watch over the targets that share a WatchKey.
type watchSession struct {
	*Watcher
	target job.Target
	lease  job.Lease
	log    *slog.Logger
	cache  backend.Cache
	queue  workqueue.TypedRateLimitingInterface[string]

	mu sync.Mutex
	// lastReported holds, by attempt, the observation that its last reconcile was given.
	lastReported map[string]report
}

type report struct {
	run  job.Run
	seen job.Observation
	at   time.Time
}

func (s *watchSession) extend(ctx context.Context, term time.Duration) error {
	s.lease.Until = time.Now().Add(term)
	return s.Store.SaveLease(ctx, s.target.WatchKey(), &s.lease)
}

func (s *watchSession) run(ctx context.Context) error {
	s.lastReported = map[string]report{}
	s.queue = workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](200*time.Millisecond, 10*time.Second),
	)
	defer s.queue.ShutDown()
	// Otherwise client-go writes its errors to standard error, as plain text.
	watching, stop := context.WithCancel(logr.NewContextWithSlogLogger(ctx, s.log))
	defer stop()
	cache, wait, err := s.Backends.Watch(watching, s.target, s.queue.Add)
	if err != nil {
		// Delivering the wake-up again would not help, and Sweep sends a new one.
		s.log.WarnContext(ctx, "cannot watch the cluster", "error", err)
		return nil
	}
	s.cache = cache
	s.log.DebugContext(ctx, "watching")
	var workers sync.WaitGroup
	for range parallelJobs {
		workers.Go(func() { s.work(ctx) })
	}
	err = s.keepLease(ctx)
	stop()
	wait()
	s.queue.ShutDown()
	workers.Wait()
	s.log.DebugContext(ctx, "stopped watching")
	return err
}

// keepLease returns when the lease has run out, has been taken, or has been handed over.
func (s *watchSession) keepLease(ctx context.Context) error {
	windowEnd := time.Now().Add(s.Timing.Window)
	for ticks := time.Tick(s.Timing.Term / 10); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		attempt, isLive := s.cache.Live()
		// Keep the lease during the first list. It may take longer than a term, and the next watcher would be no faster.
		isNeeded := isLive || !s.cache.Listed() && time.Now().Before(windowEnd)
		var err error
		switch left := time.Until(s.lease.Until); {
		case !isNeeded && left <= 0:
			return nil
		case isLive && time.Now().After(windowEnd):
			return s.handOver(ctx, attempt)
		case isNeeded && left < s.Timing.Term*6/10:
			err = s.extend(ctx, s.Timing.Term)
		}
		if errors.Is(err, job.ErrConflict) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// handOver leaves no gap that matters: the next watcher begins by reconciling every live attempt.
func (s *watchSession) handOver(ctx context.Context, attempt string) error {
	if err := s.extend(ctx, 0); err != nil && !errors.Is(err, job.ErrConflict) {
		return err
	}
	hint, _ := job.ParseBackendName(attempt)
	return s.WakePublisher.Wake(ctx, hint)
}

func (s *watchSession) work(ctx context.Context) {
	for {
		attempt, closed := s.queue.Get()
		if closed {
			return
		}
		hint, ours := job.ParseBackendName(attempt)
		if ours && ctx.Err() == nil && s.needsReconcile(attempt) {
			if err := s.reconcile(ctx, attempt, hint); err != nil {
				s.log.WarnContext(ctx, "the reconcile failed, and will be tried again", logwriter.JobID, hint.JobID, "error", err)
				s.queue.AddRateLimited(attempt)
			} else {
				s.queue.Forget(attempt)
			}
		}
		s.queue.Done(attempt)
	}
}

// needsReconcile reports whether an attempt has changed since its last reconcile. It postpones mere progress.
func (s *watchSession) needsReconcile(attempt string) bool {
	s.mu.Lock()
	last, known := s.lastReported[attempt]
	s.mu.Unlock()
	if !known {
		return true
	}
	if last.seen.Phase == job.PhaseEnded {
		return false
	}
	seen, whole := s.cache.Observe(last.run)
	if !whole {
		return true
	}
	if reflect.DeepEqual(seen, last.seen) {
		return false
	}
	// A running array may wait between any two of its tasks.
	sameWait := seen.Wait.Reason == last.seen.Wait.Reason || seen.Phase == job.PhaseRunning
	onlyProgress := seen.Phase == last.seen.Phase && seen.Outcome.Reason == last.seen.Outcome.Reason && sameWait
	if pause := progressEvery - time.Since(last.at); onlyProgress && pause > 0 {
		s.queue.AddAfter(attempt, pause)
		return false
	}
	return true
}

func (s *watchSession) reconcile(ctx context.Context, attempt string, hint job.Hint) error {
	var reported report
	err := s.Reconcile(ctx, hint, func(run job.Run) (job.Observation, bool) {
		seen, whole := s.cache.Observe(run)
		if run.Attempt.BackendName == attempt {
			reported = report{run, seen, time.Now()}
		}
		return seen, whole
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil || reported.seen.Phase == "":
		delete(s.lastReported, attempt)
	case reported.seen.Phase == job.PhaseEnded:
		s.lastReported[attempt] = report{seen: job.Observation{Phase: job.PhaseEnded}}
	default:
		s.lastReported[attempt] = reported
	}
	return err
}
