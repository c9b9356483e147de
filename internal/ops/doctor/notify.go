package doctor

import (
	"context"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/gcp"
)

// notifySubscriptions checks the subscriptions that the entries of `notify` need. It calls no address.
func (d *Doctor) notifySubscriptions(ctx context.Context) []Finding {
	settings, all := d.Chute.Cloud.Settings, notifications.Subscriptions(d.live.Config.Notify)
	return each(ctx, callTimeout, all, func(ctx context.Context, wanted notifications.Subscription) Finding {
		request := &pubsubpb.GetSubscriptionRequest{Subscription: settings.SubscriptionName(wanted.ID)}
		sub, err := d.Chute.Cloud.PubSub.SubscriptionAdminClient.GetSubscription(ctx, request)
		if err == nil {
			err = CheckNotifySubscription(settings, wanted, sub)
		}
		return newFinding("subscription "+settings.TopicID(wanted.ID), err, redeploy)
	})
}

// CheckNotifySubscription says how a subscription could lose notifications, or send them to the wrong entry.
func CheckNotifySubscription(settings gcp.Settings, wanted notifications.Subscription, sub *pubsubpb.Subscription) error {
	check := newSubscriptionCheck(settings, wanted.Topic, sub)
	check.need(sub.GetFilter() == wanted.Filter, "its filter is not "+wanted.Filter)
	if wanted.Pushed {
		check.needPush()
	} else {
		check.need(sub.GetPushConfig().GetPushEndpoint() == "", "it pushes the events that Sweep should pull")
	}
	if wanted.DeadLetters {
		check.needDeadLetters()
	}
	return check.err()
}
