package functions

import (
	"context"

	"github.com/chutejobs/chute/internal/app"
)

// onRequest takes a request, or an action on a job.
func onRequest(ctx context.Context, a *app.App, e event) error {
	message, err := e.message()
	if err != nil {
		return err
	}
	return a.Intake.Message(ctx, message)
}
