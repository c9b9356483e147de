package remote

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

// Subscription is a Pub/Sub subscription to the completion events.
type Subscription struct {
	cloud     *gcp.Clients
	name      string
	temporary bool
}

// Subscribe returns the subscription of one of the deployment's `subscribers`. On a local installation,
// which has no Terraform, it creates one that is missing.
//
// For the empty name it creates a temporary subscription, which takes nothing from other subscribers.
func (c *Client) Subscribe(ctx context.Context, subscriber string) (*Subscription, error) {
	settings := c.Cloud.Settings
	prefix := settings.SubscriptionName(gcp.Completions)
	s := &Subscription{cloud: c.Cloud, name: prefix + "-" + subscriber, temporary: subscriber == ""}
	if !s.temporary && !settings.IsLocal() {
		return s, nil
	}
	wanted := &pubsubpb.Subscription{Topic: settings.TopicName(gcp.Completions)}
	if s.temporary {
		s.name = prefix + "-cli-" + randomText()
		// If this process is killed, Pub/Sub removes the subscription after a day, the least that it allows.
		wanted.ExpirationPolicy = &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(24 * time.Hour)}
		wanted.MessageRetentionDuration = durationpb.New(10 * time.Minute)
	}
	wanted.Name = s.name
	_, err := c.Cloud.PubSub.SubscriptionAdminClient.CreateSubscription(ctx, wanted)
	if err != nil && status.Code(err) != codes.AlreadyExists {
		return nil, fmt.Errorf("subscribe to the completions: %w", err)
	}
	return s, nil
}

// Receive calls handle with one event at a time until ctx ends. An event for which handle fails is delivered again.
// A message that is not an event is acknowledged, and its fault is passed to skipped.
func (s *Subscription) Receive(ctx context.Context, handle func(context.Context, api.Event) error, skipped func(error)) error {
	subscriber := s.cloud.PubSub.Subscriber(s.name)
	subscriber.ReceiveSettings.MaxOutstandingMessages = 1
	// By default Receive waits for its stream to end, which never happens if the server has gone.
	subscriber.ReceiveSettings.ShutdownOptions = &pubsub.ShutdownOptions{Timeout: time.Second}
	return subscriber.Receive(ctx, func(ctx context.Context, m *pubsub.Message) {
		event, err := topics.ReadEvent(m.Data, m.Attributes)
		if err != nil {
			skipped(err)
			m.Ack()
			return
		}
		if err := handle(ctx, event); err != nil {
			m.Nack()
			return
		}
		m.Ack()
	})
}

// Close deletes a temporary subscription, and leaves any other as it is.
func (s *Subscription) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// The subscriptions of a `chute dev` end with it.
	if !s.temporary || discover.DevStopped(ctx, s.cloud.Settings) {
		return nil
	}
	request := &pubsubpb.DeleteSubscriptionRequest{Subscription: s.name}
	return s.cloud.PubSub.SubscriptionAdminClient.DeleteSubscription(ctx, request)
}
