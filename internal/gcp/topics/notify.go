package topics

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/gcp"
)

// Attributes of a message on the notify topic. Each names an entry of `notify`, and a message has one of the two.
const (
	// AttrNotify marks a message to send to the entry's address.
	AttrNotify = "notify"
	// AttrDigest marks an event to count in the entry's next digest.
	AttrDigest = "digest"
)

// pullSize is the most that Pub/Sub returns at once. As many ack ids fit in one call.
const pullSize = 1000

// Notice is a CloudEvent, as JSON, for one entry of `notify`.
type Notice struct {
	Entry     string
	ForDigest bool
	Event     []byte
}

// PublishNotices publishes notices in one call.
func (p *Publisher) PublishNotices(ctx context.Context, notices []Notice) error {
	if len(notices) == 0 {
		return nil
	}
	messages := make([]*pubsubpb.PubsubMessage, len(notices))
	for i, notice := range notices {
		attribute := AttrNotify
		if notice.ForDigest {
			attribute = AttrDigest
		}
		messages[i] = &pubsubpb.PubsubMessage{Data: notice.Event, Attributes: map[string]string{attribute: notice.Entry}}
	}
	return p.publishAll(ctx, gcp.Notify, messages...)
}

// Pulled is an event that comes again unless it is acknowledged.
type Pulled struct {
	AckID string
	Event []byte
}

// PullDigest returns some of the events that wait for an entry's digest, or none if Pub/Sub offers none within wait.
func (p *Publisher) PullDigest(ctx context.Context, entry string, wait time.Duration) (pulled []Pulled, _ error) {
	request := &pubsubpb.PullRequest{Subscription: p.digestName(entry), MaxMessages: pullSize}
	messages, err := Pull(ctx, p.clients, request, wait)
	if err != nil {
		return nil, fmt.Errorf("read the events that wait: %w", err)
	}
	for _, received := range messages {
		pulled = append(pulled, Pulled{AckID: received.GetAckId(), Event: received.GetMessage().GetData()})
	}
	return pulled, nil
}

// AckDigest removes events that a digest has counted.
func (p *Publisher) AckDigest(ctx context.Context, entry string, ackIDs []string) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	for ids := range slices.Chunk(ackIDs, pullSize) {
		request := &pubsubpb.AcknowledgeRequest{Subscription: p.digestName(entry), AckIds: ids}
		if err := p.clients.PubSub.SubscriptionAdminClient.Acknowledge(ctx, request); err != nil {
			return fmt.Errorf("remove the counted events: %w", err)
		}
	}
	return nil
}

// ReleaseDigest leaves events to the next digest, without waiting for their ack deadline.
func (p *Publisher) ReleaseDigest(ctx context.Context, entry string, ackIDs []string) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	for ids := range slices.Chunk(ackIDs, pullSize) {
		request := &pubsubpb.ModifyAckDeadlineRequest{Subscription: p.digestName(entry), AckIds: ids}
		if err := p.clients.PubSub.SubscriptionAdminClient.ModifyAckDeadline(ctx, request); err != nil {
			return fmt.Errorf("put the events back: %w", err)
		}
	}
	return nil
}

func (p *Publisher) digestName(entry string) string {
	return p.clients.Settings.SubscriptionName(gcp.DigestSubscription(entry))
}
