package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// sweepLimit bounds one pass. What is left is still due at the next.
	sweepLimit = 20_000
	// sweepBatch is how many jobs one run of Sweep reconciles itself.
	sweepBatch   = 200
	parallelJobs = 16
	// slowJob is how long a job whose backend does not answer may keep another from starting.
	slowJob = time.Second
)

// Timers finds the jobs that are due.
type Timers interface {
	Due(ctx context.Context, by time.Time, limit int) ([]string, error)
}

// Sweeper finishes what other workers left, and keeps every deadline.
type Sweeper struct {
	Reconciler *Reconciler
	Timers     Timers
	// Budget is how long a pass reconciles jobs itself before it hands on the rest. Zero means no limit.
	Budget time.Duration
}

// Sweep makes one pass over the jobs that are due by the given time. It carries
// on past a failure, and reports them all.
func (s *Sweeper) Sweep(ctx context.Context, by time.Time) error {
	ids, err := s.Timers.Due(ctx, by, sweepLimit)
	if err != nil {
		return err
	}
	own := min(len(ids), sweepBatch)
	enqueued := make(chan error)
	go func() { enqueued <- s.Reconciler.Enqueue(ctx, ids[own:]) }()
	reconcileErr := s.reconcileWithinBudget(ctx, ids[:own])
	enqueueErr := <-enqueued
	return errors.Join(reconcileErr, enqueueErr)
}

// reconcileWithinBudget enqueues the jobs that it had no time for. A reconcile that was cut short
// leaves its job due, so that job would otherwise be first, and run out of time, in every later sweep.
func (s *Sweeper) reconcileWithinBudget(ctx context.Context, ids []string) error {
	budget := ctx
	if s.Budget > 0 {
		var cancel context.CancelFunc
		budget, cancel = context.WithTimeout(ctx, s.Budget)
		defer cancel()
	}
	var (
		notStarted, cutShort []string
		errs                 []error
	)
	for i, err := range s.Reconciler.reconcileEach(budget, ids) {
		switch {
		case errors.Is(err, parallel.ErrNotStarted):
			notStarted = append(notStarted, ids[i])
		case errors.Is(err, errCutShort):
			cutShort = append(cutShort, ids[i])
		default:
			errs = append(errs, err)
		}
	}
	// Those that were cut short are known to be slow, so they go last.
	left := slices.Concat(notStarted, cutShort)
	if len(left) > 0 {
		s.Reconciler.Log.WarnContext(ctx, "handing on due jobs that the sweep has no time for", "jobs", len(left))
		errs = append(errs, s.Reconciler.Enqueue(ctx, left))
	}
	return errors.Join(errs...)
}

// Enqueue has other workers reconcile the jobs.
func (r *Reconciler) Enqueue(ctx context.Context, ids []string) error {
	var errs []error
	for batch := range slices.Chunk(ids, sweepBatch) {
		errs = append(errs, r.Enqueuer.Enqueue(ctx, batch))
	}
	return errors.Join(errs...)
}

// ReconcileAll reconciles each of the jobs, several at a time. It logs and skips a record that cannot be decoded.
func (r *Reconciler) ReconcileAll(ctx context.Context, ids []string) error {
	errs := r.reconcileEach(ctx, ids)
	return errors.Join(errs...)
}

var errCutShort = errors.New("cut short")

// reconcileEach returns one result for each job.
func (r *Reconciler) reconcileEach(ctx context.Context, ids []string) []error {
	limit := parallel.Limit{Calls: parallelJobs, SlowAfter: slowJob}
	return parallel.Each(ctx, limit, ids, func(ctx context.Context, id string) error {
		err := r.Reconcile(ctx, job.Hint{JobID: id})
		if unreadable, ok := errors.AsType[*job.UnreadableError](err); ok {
			LogUnreadable(r.Log)(ctx, unreadable)
			return nil
		}
		if err != nil && isOver(ctx) {
			return fmt.Errorf("%w: %w", errCutShort, err)
		}
		return err
	})
}

// isOver also reads the clock, since a server can refuse a call at its deadline just before the context ends.
func isOver(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

// LogUnreadable returns the function with which workers report a record that they skip.
func LogUnreadable(log *slog.Logger) func(context.Context, *job.UnreadableError) {
	return func(ctx context.Context, skipped *job.UnreadableError) {
		log.ErrorContext(ctx, "skipped a record that cannot be decoded", logwriter.JobID, skipped.ID, "error", skipped.Err)
	}
}
