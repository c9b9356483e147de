package deployed

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/infra"
)

// usePubSubEmulator gives Google's emulator the topics and subscriptions of the Terraform state, and has it push to
// the functions at front. The stand-ins for Storage and Batch still publish to the local Pub/Sub. That pushes to
// relays, which pass each message on. Completions are passed the other way, into the journal.
func (in *Installation) usePubSubEmulator(tb testing.TB, addr, front string, relays *http.ServeMux) {
	tb.Helper()
	local, settings := in.Cloud.PubSub, in.Cloud.Settings
	in.Chute = in.With("PUBSUB_EMULATOR_HOST", addr)
	google := in.Cloud.PubSub
	type topic struct{ Name string }
	for _, each := range infra.Resources[topic](tb, in.Terraform, "google_pubsub_topic", "this") {
		name := "projects/" + settings.Project + "/topics/" + each.Name
		_, err := google.TopicAdminClient.CreateTopic(tb.Context(), &pubsubpb.Topic{Name: name})
		expect.NoError(tb, err)
		tb.Cleanup(func() {
			request := &pubsubpb.DeleteTopicRequest{Topic: name}
			expect.NoError(tb, google.TopicAdminClient.DeleteTopic(context.Background(), request))
		})
	}

	const kind = "google_pubsub_subscription"
	in.subscribe(tb, infra.Resources[subscription](tb, in.Terraform, kind, "dead_letters")[""], "")
	functions := in.Terraform.Functions(tb)
	for key, each := range infra.Resources[subscription](tb, in.Terraform, kind, "push") {
		target := functions[key].Build[0].EntryPoint
		in.subscribe(tb, each, front+"/"+target)
		relays.Handle("/"+target, relay(google, each.Topic))
	}
	completions := settings.TopicName(gcp.Completions)
	in.subscribe(tb, subscription{Name: "journal", Topic: completions}, serve(tb, relay(local, completions)))
}

// subscription is a google_pubsub_subscription.
type subscription struct {
	Name, Topic string
	AckDeadline int32 `json:"ack_deadline_seconds"`
	DeadLetters []struct {
		Topic string `json:"dead_letter_topic"`
	} `json:"dead_letter_policy"`
}

// subscribe creates a subscription that pushes to url, unless that is empty.
// It retries as briefly as Pub/Sub allows, where a deployment takes hours.
func (in *Installation) subscribe(tb testing.TB, s subscription, url string) {
	tb.Helper()
	const fewestAttempts = 5
	pause := durationpb.New(200 * time.Millisecond)
	sub := &pubsubpb.Subscription{
		Name:  path.Join("projects", in.Cloud.Settings.Project, "subscriptions", s.Name),
		Topic: s.Topic, AckDeadlineSeconds: s.AckDeadline, PushConfig: &pubsubpb.PushConfig{PushEndpoint: url},
	}
	for _, policy := range s.DeadLetters {
		sub.DeadLetterPolicy = &pubsubpb.DeadLetterPolicy{DeadLetterTopic: policy.Topic, MaxDeliveryAttempts: fewestAttempts}
		sub.RetryPolicy = &pubsubpb.RetryPolicy{MinimumBackoff: pause, MaximumBackoff: pause}
	}
	admin := in.Cloud.PubSub.SubscriptionAdminClient
	_, err := admin.CreateSubscription(tb.Context(), sub)
	expect.NoError(tb, err)
	tb.Cleanup(func() {
		request := &pubsubpb.DeleteSubscriptionRequest{Subscription: sub.GetName()}
		expect.NoError(tb, admin.DeleteSubscription(context.Background(), request))
	})
}

// relay publishes each message that is pushed to it.
func relay(to *pubsub.Client, topic string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var push struct {
			Message struct {
				Data       []byte
				Attributes map[string]string
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&push); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		messages := []*pubsubpb.PubsubMessage{{Data: push.Message.Data, Attributes: push.Message.Attributes}}
		_, err := to.TopicAdminClient.Publish(r.Context(), &pubsubpb.PublishRequest{Topic: topic, Messages: messages})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
}
