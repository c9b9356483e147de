package functions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
)

// disposition is what becomes of an event that a function failed to handle. Refused pushes
// slow their whole subscription down, so an event is refused only if a retry can help.
type disposition int

const (
	redeliver disposition = iota
	// deadLetter acknowledges the event once it is kept for `chute replay`.
	deadLetter
	// drop acknowledges the event, and leaves only a line in the log.
	drop
)

// rollOutTime is how long a new grant, or a revision that reads a newer record, may take to arrive.
const rollOutTime = 10 * time.Minute

// dispose decides on an event of the given topic and age.
func dispose(topic string, age time.Duration, err error) disposition {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, unreadable := errors.AsType[*job.UnreadableError](err)
	storageCode := 0
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		storageCode = answer.Code
	}
	invalid := errors.Is(err, errBadUpload) || storageCode == http.StatusBadRequest ||
		status.Code(err) == codes.InvalidArgument
	needsRollOut := unreadable || storageCode == http.StatusForbidden
	switch {
	case tooLarge || errors.Is(err, errNotAnEvent):
		return drop
	case !invalid && !needsRollOut:
		return redeliver
	case topic == gcp.Batch || topic == gcp.Wake:
		return drop // These are hints, and Sweep reconciles the job without one.
	case topic == gcp.Sweep:
		return redeliver // Only the scheduler's call fails, and its status should show that.
	case needsRollOut && age < rollOutTime:
		return redeliver
	default:
		return deadLetter
	}
}

// handleFailure returns nil if the event can be acknowledged in spite of its failure.
func (f Function) handleFailure(ctx context.Context, a *app.App, message intake.Message, failure error) error {
	log := a.Log.With("function", f.Name, "error", failure)
	switch dispose(f.Topic, time.Since(message.PublishTime), failure) {
	case drop:
		log.ErrorContext(ctx, "dropped a call that no retry could fix")
		return nil
	case deadLetter:
		topic := f.Topic
		if message.Queue != "" {
			topic = gcp.RequestsTopic(message.Queue)
		}
		if err := keepDeadLetter(ctx, a.Clients, topic, message); err != nil {
			return errors.Join(failure, fmt.Errorf("keep the dead letter: %w", err))
		}
		log.ErrorContext(ctx, "kept as a dead letter an event that no retry could fix", "messageId", message.ID)
		return nil
	default:
		return failure
	}
}

// keepDeadLetter publishes a message as Pub/Sub does after its last try.
func keepDeadLetter(ctx context.Context, clients *gcp.Clients, topic string, message intake.Message) error {
	attributes := map[string]string{}
	maps.Copy(attributes, message.Attributes)
	attributes[topics.AttrDeadLetterSource] = clients.Settings.TopicID(topic)
	_, err := clients.PubSub.TopicAdminClient.Publish(ctx, &pubsubpb.PublishRequest{
		Topic:    clients.Settings.TopicName(gcp.DeadLetters),
		Messages: []*pubsubpb.PubsubMessage{{Data: message.Data, Attributes: attributes}},
	})
	return err
}
