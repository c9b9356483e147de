package functions

import (
	"context"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/control/intake"
)

// watchBatch takes a Batch notification as a hint to reconcile its job.
func watchBatch(ctx context.Context, a *app.App, message intake.Message) error {
	hint, ours := batch.HintFrom(message.Attributes)
	if !ours {
		return nil
	}
	return a.Reconciler.Reconcile(ctx, hint)
}
