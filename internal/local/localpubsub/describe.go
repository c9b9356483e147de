package localpubsub

import (
	"context"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"
)

// GetSubscription knows the push subscriptions too, which pstest does not hold.
func (s subscriber) GetSubscription(ctx context.Context, req *pubsubpb.GetSubscriptionRequest) (*pubsubpb.Subscription, error) {
	if sub := s.server.describePush(req.GetSubscription()); sub != nil {
		return sub, nil
	}
	return s.SubscriberServer.GetSubscription(ctx, req)
}

func (s *Server) describePush(name string) *pubsubpb.Subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.relays {
		if s.subscriptionName(r.sub.Name) != name {
			continue
		}
		sub := &pubsubpb.Subscription{
			Name:               name,
			Topic:              s.topicName(r.sub.Topic),
			Filter:             r.sub.Filter,
			AckDeadlineSeconds: int32(r.sub.AckDeadline.Seconds()),
			PushConfig:         &pubsubpb.PushConfig{PushEndpoint: r.sub.URL},
			RetryPolicy: &pubsubpb.RetryPolicy{
				MinimumBackoff: durationpb.New(r.sub.MinBackoff),
				MaximumBackoff: durationpb.New(r.sub.MaxBackoff),
			},
		}
		if r.sub.DeadLetterTopic != "" {
			sub.DeadLetterPolicy = &pubsubpb.DeadLetterPolicy{
				DeadLetterTopic:     s.topicName(r.sub.DeadLetterTopic),
				MaxDeliveryAttempts: int32(r.sub.MaxAttempts),
			}
		}
		return sub
	}
	return nil
}
