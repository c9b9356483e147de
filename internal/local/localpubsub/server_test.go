package localpubsub_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/localpubsub"
	"github.com/chutejobs/chute/internal/local/loopback/loopbacktest"
	"github.com/chutejobs/chute/test/expect"
)

const (
	topic        = "projects/test/topics/jobs"
	subscription = "projects/test/subscriptions/reader"
	patience     = 30 * time.Second
)

type attributes = map[string]string

type fixture struct {
	*pubsub.Client
	server *localpubsub.Server
}

func start(t *testing.T, onPublish func(string, localpubsub.Message) error) fixture {
	t.Helper()
	server, err := localpubsub.Start(localpubsub.Options{Project: "test", Topics: []string{"jobs", "dead"}, OnPublish: onPublish})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	client, err := pubsub.NewClient(t.Context(), "test", gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return fixture{client, server}
}

func (f fixture) publish(t *testing.T, data string, attrs attributes) (string, error) {
	t.Helper()
	publisher := f.Publisher(topic)
	defer publisher.Stop()
	return publisher.Publish(t.Context(), &pubsub.Message{Data: []byte(data), Attributes: attrs}).Get(t.Context())
}

// push is a request that waits for its status.
type push struct {
	Message struct {
		Data       []byte
		Attributes attributes
		MessageID  string
	}
	Subscription    string
	DeliveryAttempt int
	answer          chan<- int
}

// subscribe starts sub, and returns a function that waits for its next push.
func (f fixture) subscribe(t *testing.T, sub localpubsub.PushSubscription) (next func() push) {
	t.Helper()
	pushes := make(chan push, 100)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := make(chan int, 1)
		p := push{answer: answer}
		if json.NewDecoder(r.Body).Decode(&p) != nil {
			return
		}
		pushes <- p
		select {
		case code := <-answer:
			w.WriteHeader(code)
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(endpoint.Close)
	sub.URL, sub.MinBackoff = endpoint.URL, time.Millisecond
	expect.NoError(t, f.server.Push(sub))
	return func() push {
		t.Helper()
		select {
		case p := <-pushes:
			return p
		case <-time.After(patience):
			t.Fatalf("nothing was pushed to %s", sub.Name)
			return push{}
		}
	}
}

func TestPullGetsTheBacklogThatItsFilterSelects(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	_, err := f.SubscriptionAdminClient.CreateSubscription(t.Context(), &pubsubpb.Subscription{
		Name: subscription, Topic: topic, Filter: `attributes.state = "Failed"`,
	})
	expect.NoError(t, err)
	for _, m := range [][2]string{{"a", "Succeeded"}, {"b", "Failed"}, {"c", "Failed"}} {
		_, err := f.publish(t, m[0], attributes{"state": m[1]})
		expect.NoError(t, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	got := map[string]bool{}
	subscriber := f.Subscriber(subscription)
	subscriber.ReceiveSettings.MaxOutstandingMessages = 1
	received := make(chan string, 10)
	done := make(chan error, 1)
	go func() {
		done <- subscriber.Receive(ctx, func(_ context.Context, m *pubsub.Message) {
			m.Ack()
			received <- string(m.Data)
		})
		close(received)
	}()
	for data := range received {
		got[data] = true
		if got["b"] && got["c"] {
			cancel()
		}
	}
	expect.NoError(t, <-done)
	expect.Equal(t, "received", got, map[string]bool{"b": true, "c": true})
}

func TestPushIsRepeatedAndThenDeadLettered(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	next := f.subscribe(t, localpubsub.PushSubscription{Name: "reader", Topic: "jobs", DeadLetterTopic: "dead", MaxAttempts: 3})
	nextDead := f.subscribe(t, localpubsub.PushSubscription{Name: "mourner", Topic: "dead"})
	id, err := f.publish(t, "body", attributes{"key": "value"})
	expect.NoError(t, err)
	for i, code := range []int{http.StatusInternalServerError, http.StatusFound, http.StatusPartialContent} {
		p := next()
		expect.Equal(
			t, "push",
			[]any{p.Subscription, p.Message.MessageID, string(p.Message.Data), p.Message.Attributes, p.DeliveryAttempt},
			[]any{subscription, id, "body", attributes{"key": "value"}, i + 1},
		)
		p.answer <- code
	}
	dead := nextDead().Message
	expect.Equal(
		t, "dead letter",
		[]string{string(dead.Data), dead.Attributes["key"], dead.Attributes["CloudPubSubDeadLetterSourceDeliveryCount"]},
		[]string{"body", "value", "3"},
	)
}

func TestPushIsRepeatedAfterItsDeadline(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	next := f.subscribe(t, localpubsub.PushSubscription{Name: "reader", Topic: "jobs", AckDeadline: 50 * time.Millisecond})
	id, err := f.publish(t, "body", nil)
	expect.NoError(t, err)
	expect.Equal(t, "ids", []string{next().Message.MessageID, next().Message.MessageID}, []string{id, id})
}

func TestAMessageThatCannotBeRecordedIsNotDelivered(t *testing.T) {
	t.Parallel()
	f := start(t, func(topic string, m localpubsub.Message) error {
		if topic == "jobs" && string(m.Data) == "lost" {
			return errors.New("disk full")
		}
		return nil
	})
	next := f.subscribe(t, localpubsub.PushSubscription{Name: "reader", Topic: "jobs"})
	if _, err := f.publish(t, "lost", nil); err == nil || !strings.Contains(err.Error(), "disk full") {
		t.Errorf("Publish() = %v, want the recorder's error", err)
	}
	expect.NoError(t, f.server.Publish(t.Context(), "jobs", []byte("kept"), nil))
	expect.Equal(t, "pushed", string(next().Message.Data), "kept")
}

func TestMessageIDsAreNotReusedAfterARestart(t *testing.T) {
	t.Parallel()
	first, err := start(t, nil).publish(t, "a", nil)
	expect.NoError(t, err)
	second, err := start(t, nil).publish(t, "b", nil)
	expect.NoError(t, err)
	if first == second {
		t.Errorf("both messages have the id %s", first)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	publish := func(topic string, m *pubsubpb.PubsubMessage) error {
		_, err := f.TopicAdminClient.Publish(
			t.Context(),
			&pubsubpb.PublishRequest{Topic: topic, Messages: []*pubsubpb.PubsubMessage{m}},
		)
		return err
	}
	subscribe := func(sub *pubsubpb.Subscription) error {
		sub.Name, sub.Topic = subscription, topic
		_, err := f.SubscriptionAdminClient.CreateSubscription(t.Context(), sub)
		return err
	}
	for name, tc := range map[string]struct {
		err  error
		want codes.Code
	}{
		"unknown topic":  {publish(topic+"2", &pubsubpb.PubsubMessage{Data: []byte("x")}), codes.NotFound},
		"empty message":  {publish(topic, &pubsubpb.PubsubMessage{}), codes.InvalidArgument},
		"large message":  {publish(topic, &pubsubpb.PubsubMessage{Data: make([]byte, 10_000_001)}), codes.InvalidArgument},
		"long attribute": {publish(topic, &pubsubpb.PubsubMessage{Attributes: attributes{"a": strings.Repeat("x", 1025)}}), codes.InvalidArgument},
		"reserved key":   {publish(topic, &pubsubpb.PubsubMessage{Attributes: attributes{"google": "x"}}), codes.InvalidArgument},
		"short deadline": {subscribe(&pubsubpb.Subscription{AckDeadlineSeconds: 5}), codes.InvalidArgument},
		"bad filter":     {subscribe(&pubsubpb.Subscription{Filter: "attributes.a = ("}), codes.InvalidArgument},
		"retry policy":   {subscribe(&pubsubpb.Subscription{RetryPolicy: &pubsubpb.RetryPolicy{}}), codes.Unimplemented},
	} {
		expect.Equal(t, name, status.Code(tc.err), tc.want)
	}
	loopbacktest.CheckGRPC(t, f.server.Addr(), "/google.pubsub.v1.Publisher/Publish")
}
