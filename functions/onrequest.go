package functions

import (
	"context"
	"encoding/json"

	"github.com/chutejobs/chute/internal/app"
)

// onRequest takes a request, or an action on a job.
func onRequest(ctx context.Context, a *app.App, e event) error {
	message, err := e.message()
	if err != nil {
		return err
	}
	message.Queue = e.queue
	return a.Intake.Message(ctx, message)
}

// subscription is the one that pushed the event. Pub/Sub writes it beside the message, out of a publisher's reach.
func (e event) subscription() string {
	var envelope struct {
		Subscription string `json:"subscription"`
	}
	_ = json.Unmarshal(e.body, &envelope) // The reader of the message reports a bad body.
	return envelope.Subscription
}
