package doctor

import (
	"context"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/gcp"
)

// restrictedQueues checks each one's topic and subscription.
func (d *Doctor) restrictedQueues(ctx context.Context) []Finding {
	settings := d.Chute.Cloud.Settings
	return each(ctx, callTimeout, d.live.Config.RestrictedQueues(), func(ctx context.Context, queue string) Finding {
		topic := gcp.RequestsTopic(queue)
		subject := "topic and subscription " + settings.TopicID(topic)
		name := settings.TopicName(topic)
		if _, err := d.Chute.Cloud.PubSub.TopicAdminClient.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: name}); err != nil {
			return newFinding(subject, err, redeploy)
		}
		request := &pubsubpb.GetSubscriptionRequest{Subscription: settings.SubscriptionName(topic)}
		sub, err := d.Chute.Cloud.PubSub.SubscriptionAdminClient.GetSubscription(ctx, request)
		if err == nil {
			err = CheckSubscription(settings, topic, sub)
		}
		return newFinding(subject, err, redeploy)
	})
}
