package app

import (
	"context"
	"errors"
	"time"

	"github.com/chutejobs/chute/internal/control/parallel"
)

const (
	// sweepBudget ends a pass before the next is due, since Cloud Scheduler skips a run rather than overlap two.
	sweepBudget = 45 * time.Second
	// dueJobsBudget is how long a pass reconciles jobs itself before it hands on the rest.
	dueJobsBudget = 10 * time.Second
	// surveyTimeout leaves a pass the time to wait for two clusters in vain, and still commit.
	surveyTimeout = 20 * time.Second
	// slowLine is how long the admission of one queue may hold up that of the next.
	slowLine = time.Second
)

var errSweepBudget = errors.New("the sweep has used up its time")

// Sweep is the scheduler's pass: it takes up all that is due by the given time, or that a dead worker left.
// Its duties run side by side, so that a slow one suspends no other.
func (a *App) Sweep(ctx context.Context, by time.Time) error {
	ctx, cancel := context.WithTimeoutCause(ctx, sweepBudget, errSweepBudget)
	defer cancel()
	type duty = func(context.Context) error
	duties := []duty{
		func(ctx context.Context) error { return a.Store.ShareConfig(ctx, a.Intake.Config, a.Intake.Inbox) },
		func(ctx context.Context) error { return a.Sweeper.Sweep(ctx, by) },
		func(ctx context.Context) error { return a.Resyncer.Resync(ctx, by) },
		a.reviewHolds,
		a.Budgets.Review,
		a.Watcher.Revive,
		a.Packs.Revive,
		a.Scheduler.Sweep,
		a.Notifier.SendDigests,
		a.admitAll,
	}
	run := func(ctx context.Context, do duty) error { return do(ctx) }
	errs := parallel.Each(ctx, parallel.Limit{Calls: int64(len(duties))}, duties, run)
	return errors.Join(errs...)
}

// admitAll does not fail when it runs out of time: a long line is not an error, and the next pass goes on with it.
func (a *App) admitAll(ctx context.Context) error {
	err := a.Admitter.AdmitAll(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errSweepBudget) {
		a.Log.WarnContext(ctx, "some admissions are left to the next sweep", "error", err)
		return nil
	}
	return err
}
