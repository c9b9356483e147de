package functions

import (
	"context"
	"strings"

	"github.com/chutejobs/chute/internal/app"
)

// sweep makes a pass when the scheduler calls it with no body. A message names
// jobs to reconcile: those that a pass had no time for, or whose wait is over.
func sweep(ctx context.Context, a *app.App, e event) error {
	if len(e.body) == 0 {
		err := a.Sweep(ctx, app.Now())
		if err == nil {
			a.Log.InfoContext(ctx, "swept") // An alert goes off when this line stops.
		}
		return err
	}
	message, err := e.message()
	if err != nil {
		return err
	}
	if err := a.Reconciler.ReconcileAll(ctx, strings.Fields(string(message.Data))); err != nil {
		// What failed is still due, so the next pass hands it out again.
		a.Log.ErrorContext(ctx, "some jobs are left to the next sweep", "error", err)
	}
	return nil
}
