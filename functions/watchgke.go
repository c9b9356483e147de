package functions

import (
	"context"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

// watchGKE takes a wake-up for a watcher or a packer, the two kinds of work that last. It returns when that is over.
func watchGKE(ctx context.Context, a *app.App, message intake.Message) error {
	if message.Attributes[topics.AttrAction] == topics.ActionPack {
		return a.Packs.KeepDeadlines(ctx)
	}
	return a.Watcher.Watch(ctx, topics.ReadWake(message.Attributes))
}
