package functions

import (
	"context"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

// watchGKE takes a wake-up, and returns when its watch is over.
func watchGKE(ctx context.Context, a *app.App, e event) error {
	message, err := e.message()
	if err != nil {
		return err
	}
	return a.Watcher.Watch(ctx, topics.ReadWake(message.Attributes))
}
