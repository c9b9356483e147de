package doctor

import (
	"context"
	"errors"
	"strings"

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
	var faults []string
	need := func(holds bool, fault string) {
		if !holds {
			faults = append(faults, fault)
		}
	}
	need(sub.GetTopic() == settings.TopicName(wanted.Topic) && !sub.GetDetached(), "it is not attached to its topic")
	need(sub.GetFilter() == wanted.Filter, "its filter is not "+wanted.Filter)
	need(settings.IsLocal() || neverExpires(sub), "it expires when idle")
	if push := sub.GetPushConfig(); wanted.Pushed {
		need(push.GetPushEndpoint() != "", "it pushes to no function")
		need(settings.IsLocal() || push.GetOidcToken() != nil, "its pushes are not authenticated")
		need(push.GetNoWrapper() == nil, "its pushes are unwrapped")
		need(sub.GetRetryPolicy() != nil, "it retries without a pause")
	} else {
		need(push.GetPushEndpoint() == "", "it pushes the events that Sweep should pull")
	}
	if wanted.DeadLetters {
		need(sub.GetDeadLetterPolicy().GetDeadLetterTopic() == settings.TopicName(gcp.DeadLetters), "it keeps no dead letters")
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// neverExpires needs a policy, since without one a subscription expires after 31 idle days.
func neverExpires(sub *pubsubpb.Subscription) bool {
	return sub.GetExpirationPolicy() != nil && sub.GetExpirationPolicy().GetTtl().AsDuration() == 0
}
