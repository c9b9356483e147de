package reconcile

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/job"
)

// Abandon gives up the clean-up that a job's backend has not confirmed. An
// unfinished job ends as Lost, unless its backend answers. An unknown job is ignored.
func (r *Reconciler) Abandon(ctx context.Context, id string) error {
	err := r.change(ctx, job.Hint{JobID: id}, func(p *pass) error { return p.abandon(ctx) })
	if errors.Is(err, job.ErrNotFound) {
		return nil
	}
	return err
}

func (p *pass) abandon(ctx context.Context) error {
	if !p.record.MayAbandon() {
		return nil
	}
	attempt := len(p.record.Attempts)
	if p.record.State.Terminal() {
		p.stop(ctx, attempt)
	} else if _, err := p.observe(ctx, attempt); err == nil {
		return nil // A backend that answers can stop the job.
	}
	p.record = job.Abandon(p.record, p.Now(), p.Retention)
	if err := p.save(ctx); err != nil {
		return err
	}
	p.log.WarnContext(ctx, "abandoned the last attempt", "attempt", attempt)
	return p.finalize(ctx)
}
