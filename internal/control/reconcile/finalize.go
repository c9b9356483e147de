package reconcile

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/job"
)

// finalize empties the outbox of a job that has ended, and records what is left.
func (l *pass) finalize(ctx context.Context) error {
	left := l.record.Outbox
	if left.Event {
		err := l.Events.PublishEvent(ctx, *l.record.Event)
		if left.Event = err != nil; left.Event {
			l.log.ErrorContext(ctx, "the completion event is still owed", "error", err)
		}
	}
	if left.Dependents {
		err := l.wakeDependents(ctx)
		if left.Dependents = err != nil; left.Dependents {
			l.log.WarnContext(ctx, "the jobs that wait for this one are not woken yet", "error", err)
		}
	}
	if left.CleanUp {
		err := l.cleanUp(ctx)
		if left.CleanUp = err != nil; left.CleanUp {
			l.log.WarnContext(ctx, "the clean-up is still owed", "error", err)
		}
	}
	l.record = job.Finalize(l.record, left, l.Now())
	return l.save(ctx)
}

func (l *pass) cleanUp(ctx context.Context) error {
	if last := l.record.Current(); last.FinishedAt.IsZero() {
		if err := l.confirmStopped(ctx, last.Number); err != nil {
			return err
		}
	}
	var errs []error
	for _, attempt := range l.record.Attempts {
		// A backend that refused the attempt, perhaps for want of a grant, has nothing to release.
		if attempt.BackendUID != "" || attempt.FinishedAt.IsZero() {
			errs = append(errs, l.release(ctx, attempt.Number))
		}
	}
	return errors.Join(errs...)
}

// confirmStopped goes on stopping the last attempt of a job that ended as Lost.
func (l *pass) confirmStopped(ctx context.Context, attempt int) error {
	readAt := l.Now()
	seen, err := l.observe(ctx, attempt)
	switch {
	case err != nil:
		return err
	case l.record.Stopped(&seen, readAt):
		return nil
	case seen.Phase.Live():
		l.stop(ctx, attempt)
	}
	return errors.New("the last attempt has not stopped yet")
}

func (l *pass) release(ctx context.Context, attempt int) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return l.Backend.Release(ctx, l.record.Run(attempt))
}

// stopStray stops a live object of an attempt that has ended, which a create
// call that took longer than every margin can leave.
func (l *pass) stopStray(ctx context.Context, attempt int) {
	if !l.record.MayHaveStray(attempt) {
		return
	}
	if seen, err := l.observe(ctx, attempt); err != nil || seen.Phase.Live() {
		l.log.WarnContext(ctx, "stopping an attempt that has already ended", "attempt", attempt)
		l.stop(ctx, attempt)
		if err := l.release(ctx, attempt); err != nil {
			l.log.WarnContext(ctx, "cannot release the attempt", "attempt", attempt, "error", err)
		}
	}
}
