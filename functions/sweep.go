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

// sweep makes a pass when the scheduler calls it with no body. A message names
// jobs to reconcile: those that a pass had no time for, or whose wait is over.
// Or it is an operator's pause or resume.
// Notifications, and the completion events that may call for one, come here too, on subscriptions of their own.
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
		return a.Obey(ctx, order)
	}
	if name := message.Attributes[topics.AttrSchedule]; name != "" {
		token := cmp.Or(message.Attributes[topics.AttrReply], message.ID)
		return a.Scheduler.RunNow(
			ctx,
			intake.Run{Schedule: name, At: message.PublishTime.Truncate(time.Microsecond), Token: token},
		)
	}
	if err := a.Reconciler.ReconcileAll(ctx, strings.Fields(string(message.Data))); err != nil {
		// What failed is still due, so the next pass hands it out again.
		a.Log.ErrorContext(ctx, "some jobs are left to the next sweep", "error", err)
	}
	return nil
}
