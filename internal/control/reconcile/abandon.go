package reconcile

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/job"
)

// Abandon gives up the clean-up that a job's backend has not confirmed. An
// unfinished job ends as Lost, unless its backend answers. An unknown job is ignored.
func (r *Reconciler) Abandon(ctx context.Context, id string) error {
	err := r.change(ctx, job.Hint{JobID: id}, func(l *pass) error { return l.abandon(ctx) })
	if errors.Is(err, job.ErrNotFound) {
		return nil
	}
	return err
}

func (l *pass) abandon(ctx context.Context) error {
	if !l.record.MayAbandon() {
		return nil
	}
	attempt := len(l.record.Attempts)
	if l.record.State.Terminal() {
		l.stop(ctx, attempt)
	} else if _, err := l.observe(ctx, attempt); err == nil {
		return nil // A backend that answers can stop the job.
	}
	l.record = job.Abandon(l.record, l.Now())
	if err := l.save(ctx); err != nil {
		return err
	}
	l.log.WarnContext(ctx, "abandoned the last attempt", "attempt", attempt)
	return l.finalize(ctx)
}
