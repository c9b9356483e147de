package functions

import (
	"context"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend/batch"
)

// watchBatch takes a Batch notification as a hint to reconcile its job.
func watchBatch(ctx context.Context, a *app.App, e event) error {
	message, err := e.message()
	if err != nil {
		return err
	}
	hint, ours := batch.HintFrom(message.Attributes)
	if !ours {
		return nil
	}
	return a.Reconciler.Reconcile(ctx, hint)
}
