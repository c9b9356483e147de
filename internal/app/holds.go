package app

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/control/holds"
	"github.com/chutejobs/chute/internal/job"
)

// ApplyOrder carries out an operator's pause or resume. It fails only if the order may not be stored.
func (a *App) ApplyOrder(ctx context.Context, order job.PauseOrder) error {
	ctx, cancel := context.WithTimeoutCause(ctx, sweepBudget, errSweepBudget)
	defer cancel()
	if err := a.Holds.ApplyOrder(ctx, order); err != nil || order.Paused {
		return err
	}
	// Until then, another process might hold the released jobs again.
	sleep(ctx, holds.LiftedAfter)
	if err := a.reviewHolds(ctx); err != nil {
		a.Log.WarnContext(ctx, "some resumed jobs are left to the next sweep", "error", err)
	}
	return nil
}

func (a *App) reviewHolds(ctx context.Context) error {
	released, reviewErr := a.Holds.Review(ctx)
	errs := []error{reviewErr, a.Reconciler.Enqueue(ctx, released.IDs)}
	if released.Rejoined {
		errs = append(errs, a.Packs.Revive(ctx))
		errs = append(errs, a.admitAll(ctx))
	}
	return errors.Join(errs...)
}
