package functions

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

// scheduledSweep makes a pass. The scheduler calls it with no body.
func scheduledSweep(ctx context.Context, a *app.App) error {
	err := a.Sweep(ctx, app.Now())
	if err == nil {
		a.Log.InfoContext(ctx, "swept") // An alert goes off when this line stops.
	}
	return err
}

// sweep takes a notification to send, a completion event that may call for one, a pause or resume, or a schedule to run.
// Any other message names jobs to reconcile: those that a pass had no time for, or whose wait is over.
func sweep(ctx context.Context, a *app.App, message intake.Message) error {
	if entry := message.Attributes[topics.AttrNotify]; entry != "" {
		return a.Notifier.Deliver(ctx, entry, message.Data)
	}
	if message.Attributes["ce-type"] != "" {
		return a.Notifier.Route(ctx, message.Data, message.Attributes)
	}
	if message.Attributes[topics.AttrPause] != "" {
		order, err := topics.ReadPauseOrder(message.Attributes)
		if err != nil {
			a.Log.ErrorContext(ctx, "dropped a faulty pause", "error", err)
			return nil
		}
		return a.ApplyOrder(ctx, order)
	}
	if name := message.Attributes[topics.AttrSchedule]; name != "" {
		token := cmp.Or(message.Attributes[topics.AttrReply], message.ID)
		run := intake.Run{Schedule: name, At: message.PublishTime.Truncate(time.Microsecond), Token: token}
		return a.Scheduler.RunNow(ctx, run)
	}
	if err := a.Reconciler.ReconcileAll(ctx, strings.Fields(string(message.Data))); err != nil {
		// What failed is still due, so the next pass hands it out again.
		a.Log.ErrorContext(ctx, "some jobs are left to the next sweep", "error", err)
	}
	return nil
}
