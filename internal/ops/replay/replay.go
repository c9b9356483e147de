// Package replay reads an installation's dead letters, and sends them back to the topics that they came from.
package replay

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
)

const (
	// addedPrefix starts the attributes that Pub/Sub adds to a dead letter.
	addedPrefix = "CloudPubSubDeadLetter"
	// pullSize is few enough to be handled well within the subscription's ack deadline.
	pullSize    = 100
	callTimeout = 20 * time.Second
)

// Letter is a message that a function never acknowledged.
type Letter struct {
	ID string `json:"id"`
	// DiedAt is when Pub/Sub gave up on it.
	DiedAt time.Time `json:"diedAt"`
	// Topic is where it came from, without the installation's prefix. It is empty if that is no function's topic.
	Topic string `json:"topic"`
	// About names its object or its job, where it has one.
	About string `json:"about,omitempty"`

	message *pubsubpb.PubsubMessage
	ackID   string
}

func readLetter(settings gcp.Settings, received *pubsubpb.ReceivedMessage) Letter {
	m := received.GetMessage()
	attributes := map[string]string{}
	maps.Copy(attributes, m.GetAttributes())
	letter := Letter{ID: m.GetMessageId(), DiedAt: m.GetPublishTime().AsTime(), ackID: received.GetAckId()}
	source := attributes[topics.AttrDeadLetterSource]
	for _, f := range functions.All() {
		if path.Base(source) == path.Base(settings.SubscriptionName(f.Topic)) {
			letter.Topic = f.Topic
		}
	}
	isRequest := letter.Topic == gcp.Requests
	if queue := settings.QueueOfSubscription(source); queue != "" {
		letter.Topic, isRequest = gcp.RequestsTopic(queue), true
	}
	notified := attributes[topics.AttrNotify]
	// The subscription is the proof: any submitter can put that attribute on a request.
	if path.Base(source) == settings.TopicID(gcp.NotifySubscription(notified)) {
		letter.Topic = gcp.Notify
	}
	maps.DeleteFunc(attributes, func(key, _ string) bool { return strings.HasPrefix(key, addedPrefix) })
	action := attributes[topics.AttrAction]
	if isRequest && attributes[topics.AttrKey] == "" && (action == "" || action == topics.ActionRetry) {
		// Its message id stood in for a key, and is lost. With this one, a replay that is repeated makes no second job.
		attributes[topics.AttrKey] = "replay-" + letter.ID
	}
	switch {
	case letter.Topic == gcp.Notify:
		letter.About = "for " + notified
	case isRequest && action == "":
		letter.About = intake.Parse("message", m.GetData(), attributes[topics.AttrKey]).ID()
	case attributes["objectId"] != "":
		letter.About = api.Location{Bucket: attributes["bucketId"], Name: attributes["objectId"]}.String()
	default:
		letter.About = strings.TrimSpace(action + " " + attributes[topics.AttrJobID] + attributes["JobName"])
	}
	letter.message = &pubsubpb.PubsubMessage{Data: m.GetData(), Attributes: attributes}
	return letter
}

// Box is the dead-letter subscription. It is for one goroutine.
type Box struct {
	clients *gcp.Clients
	name    string
	// held has the ack id of each letter that was pulled and is still in the box.
	held map[string]string
}

// Open returns the installation's box. It does no I/O.
func Open(clients *gcp.Clients) *Box {
	return &Box{clients: clients, name: clients.Settings.SubscriptionName(gcp.DeadLetters), held: map[string]string{}}
}

// Letters yields each letter once, until Pub/Sub has offered no other for quiet:
// an empty reply does not mean that there are none. A letter that dies meanwhile
// is left out, or a message that always fails would go round for ever.
func (b *Box) Letters(ctx context.Context, quiet time.Duration) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		begun, seen := time.Now(), map[string]bool{}
		for until := begun.Add(quiet); time.Now().Before(until); {
			letters, err := b.pull(ctx, until)
			if err != nil {
				yield(Letter{}, err)
				return
			}
			for _, letter := range letters {
				if seen[letter.ID] || letter.DiedAt.After(begun) {
					continue
				}
				seen[letter.ID] = true
				if !yield(letter, nil) {
					return
				}
				until = time.Now().Add(quiet)
			}
		}
	}
}

func (b *Box) pull(ctx context.Context, until time.Time) (letters []Letter, _ error) {
	request := &pubsubpb.PullRequest{Subscription: b.name, MaxMessages: pullSize}
	messages, err := topics.Pull(ctx, b.clients, request, time.Until(until))
	if err != nil {
		return nil, fmt.Errorf("read the dead letters: %w", err)
	}
	for _, received := range messages {
		letter := readLetter(b.clients.Settings, received)
		b.held[letter.ID] = letter.ackID
		letters = append(letters, letter)
	}
	return letters, nil
}

// ErrNoTopic means that a letter has no topic to go back to.
var ErrNoTopic = errors.New("it can only be discarded")

// Send publishes a letter to its topic, and only then takes it out of the box.
func (b *Box) Send(ctx context.Context, letter Letter) error {
	if letter.Topic == "" {
		return fmt.Errorf("dead letter %s: it did not come from a function's subscription, so %w", letter.ID, ErrNoTopic)
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := b.clients.PubSub.TopicAdminClient.Publish(call, &pubsubpb.PublishRequest{
		Topic: b.clients.Settings.TopicName(letter.Topic), Messages: []*pubsubpb.PubsubMessage{letter.message},
	})
	if status.Code(err) == codes.NotFound {
		return fmt.Errorf("dead letter %s: its topic %s is gone, so %w", letter.ID, letter.Topic, ErrNoTopic)
	}
	if err != nil {
		return fmt.Errorf("send dead letter %s back: %w", letter.ID, err)
	}
	return b.Discard(ctx, letter)
}

// Discard takes a letter out of the box for good.
func (b *Box) Discard(ctx context.Context, letter Letter) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request := &pubsubpb.AcknowledgeRequest{Subscription: b.name, AckIds: []string{letter.ackID}}
	if err := b.clients.PubSub.SubscriptionAdminClient.Acknowledge(ctx, request); err != nil {
		return fmt.Errorf("remove dead letter %s: %w", letter.ID, err)
	}
	delete(b.held, letter.ID)
	return nil
}

// Close lets the next reader have the remaining letters at once, rather than after the ack deadline.
func (b *Box) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	for ids := range slices.Chunk(slices.Collect(maps.Values(b.held)), pullSize) {
		request := &pubsubpb.ModifyAckDeadlineRequest{Subscription: b.name, AckIds: ids}
		if err := b.clients.PubSub.SubscriptionAdminClient.ModifyAckDeadline(ctx, request); err != nil {
			return fmt.Errorf("put the dead letters back: %w", err)
		}
	}
	return nil
}
