package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

// ErrStopped is the cause with which to cancel a context when a local installation has gone.
var ErrStopped = errors.New("has stopped")

// Events hands each completion to emit, one at a time, from the moment that it
// calls ready until ctx ends. It uses a subscription of its own, so it takes
// nothing from other subscribers.
func (c *Client) Events(ctx context.Context, ready func(), emit func(topics.Completion)) (err error) {
	admin, settings := c.Cloud.PubSub.SubscriptionAdminClient, c.Cloud.Settings
	name := settings.SubscriptionName(gcp.Completions) + "-cli-" + strings.ToLower(rand.Text())
	_, err = admin.CreateSubscription(ctx, &pubsubpb.Subscription{
		Name: name, Topic: settings.TopicName(gcp.Completions),
		// If this process is killed, Pub/Sub removes the subscription after its shortest time.
		ExpirationPolicy:         &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(24 * time.Hour)},
		MessageRetentionDuration: durationpb.New(10 * time.Minute),
	})
	if err != nil {
		return fmt.Errorf("subscribe to the completions: %w", err)
	}
	defer func() {
		if errors.Is(context.Cause(ctx), ErrStopped) {
			return // The subscription ended with it.
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		err = errors.Join(err, admin.DeleteSubscription(ctx, &pubsubpb.DeleteSubscriptionRequest{Subscription: name}))
	}()
	ready()
	subscriber := c.Cloud.PubSub.Subscriber(name)
	subscriber.ReceiveSettings.MaxOutstandingMessages = 1
	// By default Receive waits for its stream to end, which one to a server that has gone never does.
	subscriber.ReceiveSettings.ShutdownOptions = &pubsub.ShutdownOptions{Timeout: time.Second}
	return subscriber.Receive(ctx, func(_ context.Context, m *pubsub.Message) {
		emit(topics.ReadCompletion(m.Data, m.Attributes))
		m.Ack()
	})
}
