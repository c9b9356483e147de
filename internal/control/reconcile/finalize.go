package reconcile

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/job"
)

// finalize empties the outbox of a job that has ended, and records what is left.
func (p *pass) finalize(ctx context.Context) error {
	left := p.record.Outbox
	if left.Event {
		err := p.Events.PublishEvent(ctx, *p.record.Event)
		left.Event = err != nil
		if err != nil {
			// An alert matches this text.
			p.log.ErrorContext(ctx, "the completion event is still owed", "error", err)
		}
	}
	if left.Dependents {
		err := p.wakeDependents(ctx)
		left.Dependents = err != nil
		if err != nil {
			p.log.WarnContext(ctx, "the jobs that wait for this one are not woken yet", "error", err)
		}
	}
	if left.Members {
		err := p.Packs.Release(ctx, &p.record)
		left.Members = err != nil
		if err != nil {
			p.log.WarnContext(ctx, "some of the pack's jobs have no outcome yet", "error", err)
		}
	}
	if left.CleanUp {
		err := p.cleanUp(ctx)
		left.CleanUp = err != nil
		if err != nil {
			// An alert matches this text.
			p.log.WarnContext(ctx, "the clean-up is still owed", "error", err)
		}
	}
	p.record = job.Finalize(p.record, left, p.Now(), p.Retention)
	return p.save(ctx)
}

func (p *pass) cleanUp(ctx context.Context) error {
	if p.record.IsMember() {
		return p.cancelPackIfEmpty(ctx)
	}
	if last := p.record.Current(); last.FinishedAt.IsZero() {
		if err := p.confirmStopped(ctx, last.Number); err != nil {
			return err
		}
	}
	var errs []error
	for _, attempt := range p.record.Attempts {
		// A backend that refused the attempt, perhaps for want of a grant, has nothing to release.
		if attempt.BackendUID != "" || attempt.FinishedAt.IsZero() {
			errs = append(errs, p.release(ctx, attempt.Number))
		}
	}
	return errors.Join(errs...)
}

// confirmStopped goes on stopping the last attempt of a job that ended as Lost.
func (p *pass) confirmStopped(ctx context.Context, attempt int) error {
	readAt := p.Now()
	seen, err := p.observe(ctx, attempt)
	switch {
	case err != nil:
		return err
	case p.record.Stopped(&seen, readAt):
		return nil
	case seen.Phase.Live():
		p.stop(ctx, attempt)
	}
	return errors.New("the last attempt has not stopped yet")
}

func (p *pass) release(ctx context.Context, attempt int) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return p.Backend.Release(ctx, p.record.Run(attempt))
}

// stopStray stops a live object of an attempt that has ended, which a create
// call that took longer than every margin can leave.
func (p *pass) stopStray(ctx context.Context, attempt int) {
	if !p.record.MayHaveStray(attempt) {
		return
	}
	if seen, err := p.observe(ctx, attempt); err != nil || seen.Phase.Live() {
		p.log.WarnContext(ctx, "stopping an attempt that has already ended", "attempt", attempt)
		p.stop(ctx, attempt)
		if err := p.release(ctx, attempt); err != nil {
			p.log.WarnContext(ctx, "cannot release the attempt", "attempt", attempt, "error", err)
		}
	}
}
