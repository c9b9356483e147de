package functions

import (
	"context"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
)

// onRequest takes a request, or an action on a job.
func onRequest(ctx context.Context, a *app.App, message intake.Message) error {
	return a.Intake.Message(ctx, message)
}
