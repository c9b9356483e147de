package topics

import (
	"context"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"

	"github.com/chutejobs/chute/internal/gcp"
)

// Pull returns some of a subscription's messages, or none if Pub/Sub offers none within wait.
func Pull(
	ctx context.Context, clients *gcp.Clients, request *pubsubpb.PullRequest, wait time.Duration,
) ([]*pubsubpb.ReceivedMessage, error) {
	// A deadline would reach the server, whose error can arrive a moment before the context ends.
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(wait, cancel).Stop()
	// The client's retries would fill the wait, and an outage would pass for an empty subscription.
	noRetries := gax.WithRetry(func() gax.Retryer { return nil })
	reply, err := clients.PubSub.SubscriptionAdminClient.Pull(call, request, noRetries)
	if err != nil && (call.Err() == nil || ctx.Err() != nil) {
		return nil, err
	}
	return reply.GetReceivedMessages(), nil
}
