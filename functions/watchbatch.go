package functions

import (
	"context"
	"time"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/control/intake"
)

// readAheadTimeout leaves most of a reconcile's time for Batch to the usual call, should the early one hang.
const readAheadTimeout = 5 * time.Second

// watchBatch takes a Batch notification as a hint to reconcile its job.
func watchBatch(ctx context.Context, a *app.App, message intake.Message) error {
	hint, ours := batch.HintFrom(message.Attributes)
	if !ours {
		return nil
	}
	readCtx, cancel := context.WithTimeout(ctx, readAheadTimeout)
	defer cancel()
	return a.ReconcileFromCache(ctx, hint, batch.New(a.Clients).ReadAhead(readCtx, message.Attributes))
}
