package e2e

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	cepubsub "github.com/cloudevents/sdk-go/protocol/pubsub/v2"
	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestTheCloudEventsSDKReadsEachEventInBothForms(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	subscription, err := c.Cloud.PubSub.SubscriptionAdminClient.CreateSubscription(t.Context(), &pubsubpb.Subscription{
		Name: c.Cloud.Settings.SubscriptionName("sdk"), Topic: c.Cloud.Settings.TopicName(gcp.Completions),
	})
	expect.NoError(t, err)
	var stdout, stderr harness.Buffer
	var printer sync.WaitGroup
	t.Cleanup(printer.Wait)
	printer.Go(func() {
		cli.Run(t.Context(), []string{"events", "-o=json"}, cli.Terminal{Out: &stdout, Err: &stderr, Env: c.Env})
	})
	awaitText(t, &stderr, "Waiting")

	cancelled := c.Submit(script("sleep 600"))
	c.Run("cancel", cancelled)
	c.Publish(gcp.Requests, message("{key: bad, timout: 1h}"))
	records := []job.Record{
		c.AwaitEnd(c.Submit(script("true")+"labels: {order: é/42}"), api.Succeeded, api.ReasonCompleted),
		c.AwaitEnd(c.Submit(script("exit 3")), api.Failed, api.ReasonExitCode),
		c.AwaitEnd(cancelled, api.Cancelled, api.ReasonCancelled),
		c.AwaitEnd(api.JobID("", "bad"), api.Rejected, api.ReasonInvalid),
	}

	published := receiveEvents(t, c.Cloud.PubSub.Subscriber(subscription.GetName()), len(records))
	printed := awaitPrintedEvents(t, &stdout, len(records))
	for _, record := range records {
		t.Run(string(record.State), func(t *testing.T) {
			checkEvent(t, published[record.ID], record, c.Cloud.Settings)
			checkEvent(t, printed[record.ID], record, c.Cloud.Settings)
			expect.Equal(t, "id", printed[record.ID].ID(), published[record.ID].ID())
			expect.Equal(t, "media type", printed[record.ID].DataMediaType(), event.ApplicationJSON)
		})
	}
}

// receiveEvents returns the events of n jobs by subject, as the SDK's Pub/Sub binding reads them.
func receiveEvents(t *testing.T, subscriber *pubsub.Subscriber, n int) map[string]event.Event {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	bySubject := map[string]event.Event{}
	expect.NoError(t, subscriber.Receive(ctx, func(ctx context.Context, m *pubsub.Message) {
		m.Ack()
		parsed, err := binding.ToEvent(ctx, cepubsub.NewMessage(m))
		if err != nil || parsed.Subject() == "" {
			t.Errorf("the SDK reads %v as %v, %v", m.Attributes, parsed, err)
			stop()
			return
		}
		mu.Lock()
		defer mu.Unlock()
		bySubject[parsed.Subject()] = *parsed
		if len(bySubject) == n {
			stop()
		}
	}))
	return bySubject
}

// awaitPrintedEvents returns the events of n jobs by subject, as the SDK reads their JSON form.
func awaitPrintedEvents(t *testing.T, output *harness.Buffer, n int) map[string]event.Event {
	t.Helper()
	bySubject := map[string]event.Event{}
	harness.Eventually(t, func() error {
		for decoder := json.NewDecoder(strings.NewReader(output.String())); len(bySubject) < n; {
			var parsed event.Event
			if err := decoder.Decode(&parsed); err != nil {
				return err
			}
			bySubject[parsed.Subject()] = parsed
		}
		return nil
	})
	return bySubject
}

func checkEvent(t *testing.T, got event.Event, record job.Record, settings gcp.Settings) {
	t.Helper()
	expect.NoError(t, got.Validate())
	expect.Equal(t, "version", got.SpecVersion(), event.CloudEventsVersionV1)
	expect.Equal(t, "type", got.Type(), "chute.job.v1."+strings.ToLower(string(record.State)))
	expect.Equal(t, "source", got.Source(), settings.EventSource())
	expect.Equal(t, "time", got.Time(), record.FinishedAt)
	var summary api.Summary
	expect.NoError(t, got.DataAs(&summary))
	expect.Equal(t, "data", job.Encode(summary), job.Encode(record.Summary))
}
