// Package topics publishes an installation's messages. Each method returns once
// Pub/Sub has the message, because a function gets no CPU after it has answered.
// Each is safe to repeat: every receiver expects duplicates.
package topics

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
)

const publishTimeout = 20 * time.Second

// Attributes of the messages that Chute reads.
const (
	// AttrAction says what a message asks for. Without it, the body is a request.
	AttrAction = "action"
	// AttrJobID is the job that an action is for.
	AttrJobID = "jobId"
	// AttrKey is the key of a request whose body has none.
	AttrKey = "key"
	// AttrFilename names a request's file in error messages.
	AttrFilename = "filename"
	// AttrReply is a token. Intake stores its answer under it, as a receipt for the sender to read.
	AttrReply = "chuteReply"
	// AttrRule, set to CurrentRule, has a retry use the job's rule as it is now.
	AttrRule = "rule"
	// CurrentRule is the one value of AttrRule.
	CurrentRule = "current"

	// AttrDeadLetterSource is Pub/Sub's own: the subscription that gave up on a dead letter.
	AttrDeadLetterSource = "CloudPubSubDeadLetterSourceSubscription"

	// ActionCancel is the action that cancels a job.
	ActionCancel = "cancel"
	// ActionRetry is the action that runs a finished job again, as a new one.
	ActionRetry = "retry"
	// ActionResubmit is the action that tries a rejected request again, under its own id.
	ActionResubmit = "resubmit"
	// ActionAbandon is the action that gives up a job's backend.
	ActionAbandon = "abandon"

	attrAttempt = "attempt"
)

// Publisher publishes to the topics of one installation.
type Publisher struct {
	clients *gcp.Clients
	// queue is the restricted queue whose topic takes the requests and actions, if any.
	queue string
}

// NewPublisher returns a publisher for the clients' installation.
func NewPublisher(clients *gcp.Clients) *Publisher { return &Publisher{clients: clients} }

// PublishEvent publishes a completion event.
func (p *Publisher) PublishEvent(ctx context.Context, event job.Event) error {
	return p.PublishEvents(ctx, []job.Event{event})
}

// PublishEvents publishes up to 1,000 completion events in one call.
func (p *Publisher) PublishEvents(ctx context.Context, events []job.Event) error {
	messages := make([]*pubsubpb.PubsubMessage, len(events))
	for i, event := range events {
		messages[i] = &pubsubpb.PubsubMessage{Data: []byte(event.Data), Attributes: maps.Clone(event.Attributes)}
		messages[i].Attributes["ce-source"] = p.clients.Settings.EventSource()
	}
	return p.publishAll(ctx, gcp.Completions, messages...)
}

// Submit publishes a request, with the key to use if it has none.
func (p *Publisher) Submit(ctx context.Context, body []byte, filename, key, reply string) error {
	attributes := map[string]string{AttrFilename: filename, AttrKey: key, AttrReply: reply}
	return p.publishRequest(ctx, body, attributes)
}

// Cancel asks for a job to be cancelled. Only a refusal is answered.
func (p *Publisher) Cancel(ctx context.Context, id, reply string) error {
	return p.publishRequest(ctx, nil, map[string]string{AttrAction: ActionCancel, AttrJobID: id, AttrReply: reply})
}

// Retry asks for a finished job to be run again, under a new key.
func (p *Publisher) Retry(ctx context.Context, id, key string, currentRule bool, reply string) error {
	attributes := map[string]string{AttrAction: ActionRetry, AttrJobID: id, AttrKey: key, AttrReply: reply}
	if currentRule {
		attributes[AttrRule] = CurrentRule
	}
	return p.publishRequest(ctx, nil, attributes)
}

// Resubmit asks for a rejected request to be tried again.
func (p *Publisher) Resubmit(ctx context.Context, id, reply string) error {
	attributes := map[string]string{AttrAction: ActionResubmit, AttrJobID: id, AttrReply: reply}
	return p.publishRequest(ctx, nil, attributes)
}

// Abandon asks for a job's backend to be given up.
func (p *Publisher) Abandon(ctx context.Context, id, reply string) error {
	attributes := map[string]string{AttrAction: ActionAbandon, AttrJobID: id, AttrReply: reply}
	return p.publishRequest(ctx, nil, attributes)
}

// Enqueue hands jobs to another run of Sweep. The body is one id on each line.
func (p *Publisher) Enqueue(ctx context.Context, ids []string) error {
	return p.publish(ctx, gcp.Sweep, []byte(strings.Join(ids, "\n")), nil)
}

// Wake asks for a watcher of the namespace that an attempt is in.
func (p *Publisher) Wake(ctx context.Context, hint job.Hint) error {
	return p.publish(ctx, gcp.Wake, nil, map[string]string{AttrJobID: hint.JobID, attrAttempt: strconv.Itoa(hint.Attempt)})
}

// ReadWake decodes a message that Wake published.
func ReadWake(attributes map[string]string) job.Hint {
	attempt, _ := strconv.Atoi(attributes[attrAttempt]) // 0 stands for the latest.
	return job.Hint{JobID: attributes[AttrJobID], Attempt: attempt}
}

// publish makes one call for each message. The client's batching would only add its delay.
func (p *Publisher) publish(ctx context.Context, topic string, data []byte, attributes map[string]string) error {
	return p.publishAll(ctx, topic, &pubsubpb.PubsubMessage{Data: data, Attributes: attributes})
}

func (p *Publisher) publishAll(ctx context.Context, topic string, messages ...*pubsubpb.PubsubMessage) error {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	_, err := p.clients.PubSub.TopicAdminClient.Publish(ctx, &pubsubpb.PublishRequest{
		Topic:    p.clients.Settings.TopicName(topic),
		Messages: messages,
	})
	if err != nil {
		return fmt.Errorf("publish to %s: %w", p.clients.Settings.TopicID(topic), err)
	}
	return nil
}
