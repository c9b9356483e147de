package localpubsub

import (
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/test/expect"
)

func TestAPullSubscriptionKeepsAMessageForSevenDays(t *testing.T) {
	t.Parallel()
	server, err := Start(Options{Project: "test", Topics: []string{"jobs"}})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	client, err := pubsub.NewClient(t.Context(), "test", gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	reader := &pubsubpb.Subscription{Name: server.subscriptionName("reader"), Topic: server.topicName("jobs")}
	_, err = client.SubscriptionAdminClient.CreateSubscription(t.Context(), reader)
	expect.NoError(t, err)

	for _, age := range []time.Duration{167 * time.Hour, 169 * time.Hour} {
		server.fake.SetTimeNowFunc(func() time.Time { return time.Now().Add(-age) })
		expect.NoError(t, server.Publish(t.Context(), "jobs", []byte(age.String()), nil))
	}
	server.fake.SetTimeNowFunc(time.Now)

	reply, err := client.SubscriptionAdminClient.Pull(
		t.Context(),
		&pubsubpb.PullRequest{Subscription: reader.Name, MaxMessages: 2},
	)
	expect.NoError(t, err)
	var ages []string
	for _, received := range reply.GetReceivedMessages() {
		ages = append(ages, string(received.GetMessage().GetData()))
	}
	expect.Equal(t, "the ages of the messages kept", ages, []string{"167h0m0s"})
}
