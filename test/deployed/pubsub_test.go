package deployed_test

import (
	"errors"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/ops/accesscheck"
	"github.com/chutejobs/chute/test/deployed"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// eachAnswers sends the message of `chute doctor`, which every function answers in the store.
func eachAnswers(t *testing.T, in *deployed.Installation) {
	functions := in.Terraform.Functions(t)
	expect.Equal(t, "functions", len(functions), 5)
	for topic, function := range functions {
		name := function.Build[0].EntryPoint
		in.Publish(topic, &pubsubpb.PubsubMessage{Attributes: map[string]string{topics.AttrAction: accesscheck.Action}})
		harness.Eventually(t, func() error {
			report, err := in.Store.Checkup(t.Context(), name)
			if err == nil && report == "" {
				return errors.New(name + " has not answered")
			}
			return err
		})
	}
}

func deadLetter(t *testing.T, in *deployed.Installation) {
	onRequest := in.Functions["OnRequest"]
	onRequest.Kill()
	in.Publish(gcp.Requests, &pubsubpb.PubsubMessage{Data: []byte("{image: alpine, key: dead, script: 'true'}")})
	letters := in.Cloud.Settings.SubscriptionName(gcp.DeadLetters)
	admin := in.Cloud.PubSub.SubscriptionAdminClient
	var ackID string
	harness.Eventually(t, func() error {
		pulled, err := admin.Pull(t.Context(), &pubsubpb.PullRequest{Subscription: letters, MaxMessages: 1})
		if len(pulled.GetReceivedMessages()) == 0 {
			return errors.Join(err, errors.New("there is no dead letter"))
		}
		ackID = pulled.GetReceivedMessages()[0].GetAckId()
		return nil
	})
	giveBack := &pubsubpb.ModifyAckDeadlineRequest{Subscription: letters, AckIds: []string{ackID}}
	expect.NoError(t, admin.ModifyAckDeadline(t.Context(), giveBack))
	expect.NoError(t, onRequest.Start())

	harness.Eventually(t, func() error {
		if replayed := in.Run("replay", "--patience", "2s"); !strings.Contains(replayed, gcp.Requests) {
			return errors.New("the request is not among the replayed: " + replayed)
		}
		return nil
	})
	in.AwaitEnd(api.JobID("", "dead"), api.Succeeded, api.ReasonCompleted)
}
