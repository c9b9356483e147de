// Package access_test tries restricted queues on a whole installation. The stand-ins have no IAM, so a
// stranger is one who publishes to the shared topic.
package access_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// The queue held keeps its jobs waiting.
const config = "queues: {web: {restricted: true}, held: {restricted: true, limits: {jobs: 0}}}"

func expectRefused(t *testing.T, c *harness.Chute, topic, action, id string) {
	t.Helper()
	reply := rand.Text()
	attributes := map[string]string{topics.AttrAction: action, topics.AttrJobID: id, topics.AttrReply: reply}
	c.Publish(topic, &pubsubpb.PubsubMessage{Attributes: attributes})
	var answer job.Receipt
	harness.Eventually(t, func() (err error) {
		var found bool
		if answer, found, err = c.Store.Receipt(t.Context(), intake.AnswerKey(reply)); err == nil && !found {
			return fmt.Errorf("the %s of %s is not answered", action, id)
		}
		return err
	})
	expect.Equal(t, "the answer to the "+action, answer.Reason, api.ReasonDenied)
}

func TestTheCommandLinePicksTheTopicAndStatesTheSubmitter(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config).With("CHUTE_SUBMITTER", "release-bot")
	id := c.Submit("{image: alpine, script: 'true', queue: web}")
	ended := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	harness.Contains(t, ended.Event.Data, `"submittedBy":"release-bot"`)
	harness.Contains(t, c.Run("get", id), "Submitted by:", "release-bot")

	waiting := c.Submit("{image: alpine, script: 'true', queue: held}")
	expectRefused(t, c, gcp.RequestsTopic("web"), topics.ActionCancel, waiting)
	c.Run("cancel", waiting)
	c.AwaitEnd(waiting, api.Cancelled, api.ReasonCancelled)
	again, err := c.Retry(t.Context(), waiting)
	expect.NoError(t, err)
	expect.Equal(t, "the retry", again.State, api.Queued)

	c.Run("cancel", api.JobID("", "early"))
	c.AwaitEnd(c.Submit("{image: alpine, script: 'true', queue: held, key: early}"), api.Cancelled, api.ReasonCancelled)
}

func TestAPipelineIsGuardedByTheQueuesOfItsSteps(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	const pipeline = "{key: p, image: alpine, script: 'true', each: {values: [held]}, steps: {a: {queue: held}}}"
	id := api.JobID("", "p")
	step := api.StepJobID(id, "a", "held")
	c.Publish(gcp.Requests,
		&pubsubpb.PubsubMessage{Data: []byte(pipeline)},
		&pubsubpb.PubsubMessage{Data: []byte("{key: item, image: alpine, each: {values: [held]}, queue: '{{item.value}}'}")},
		&pubsubpb.PubsubMessage{Attributes: map[string]string{topics.AttrAction: topics.ActionCancel, topics.AttrJobID: step}},
	)
	c.AwaitQuiet(gcp.Requests)
	c.AwaitEnd(id, api.Rejected, api.ReasonDenied)
	c.AwaitEnd(api.JobID("", "item"), api.Rejected, api.ReasonInvalid)

	c.Submit(pipeline)
	waiting := c.AwaitState(step, api.Queued, api.ReasonInLine)
	expect.Equal(t, "the stranger's early cancel", waiting.CancelRequested, false)
	expect.Equal(t, "the step has a submitter", waiting.SubmittedBy != "", true)
	expectRefused(t, c, gcp.Requests, topics.ActionCancel, id)
	expectRefused(t, c, gcp.Requests, topics.ActionCancel, step)
	c.Run("cancel", id)
	c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	expectRefused(t, c, gcp.Requests, topics.ActionRetry, id)
	resumed, err := c.Retry(t.Context(), id)
	expect.NoError(t, err)
	c.AwaitState(api.StepJobID(resumed.ID, "a", "held"), api.Queued, api.ReasonInLine)

	both := c.Submit("{image: alpine, script: 'true', steps: {a: {queue: held}, b: {queue: web}}}")
	harness.Contains(t, c.AwaitEnd(both, api.Rejected, api.ReasonDenied).Message, "held and web are both restricted")
}

func TestAPackIsGuardedAsItsJobsAre(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	id := c.Submit("{image: alpine, script: 'true', queue: held, pack: {size: 1}}")
	member := c.Await(id, func(r job.Record) bool { return r.InPack() != "" })
	expectRefused(t, c, gcp.Requests, topics.ActionCancel, member.InPack())
	expectRefused(t, c, gcp.Requests, topics.ActionAbandon, member.InPack())
	c.Run("cancel", member.InPack())
	c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
}

func TestTheCommandLineSaysWhyACancelIsRefused(t *testing.T) {
	t.Parallel()
	const rule = "\nrules: [{name: r, match: '*.txt', job: {image: alpine, script: 'true', steps: {a: {queue: held}, b: {queue: web}}}}]"
	c := harness.Start(t, config+rule)
	generation := c.Upload("gs://chute-inbox/a.txt", "a")
	id := api.JobID("r", fmt.Sprintf("chute-inbox\na.txt\n%d\nr", generation))
	c.AwaitState(api.StepJobID(id, "a", ""), api.Queued, api.ReasonInLine)
	harness.Contains(t, c.Try(1, "cancel", id).Stderr, "both restricted", "for each queue's jobs")
}

func TestCheckWarnsOfARuleThatOpensAQueueToTheInbox(t *testing.T) {
	t.Parallel()
	path := harness.WriteFile(t, "chute.yaml", config+`
targets: [{name: batch, batch: {region: us-central1}}]
rules:
  - {name: guarded, bucket: acme-web, match: "*.a", job: {image: alpine, queue: web}}
  - {name: open, match: "*.b", job: {image: alpine}}
  - {name: leaky, match: "*.c", job: {image: alpine, steps: {a: {queue: web}}}}
`)
	out := harness.Command(t, nil, "check", path)
	expect.Equal(t, "exit code", out.Code, 0)
	harness.Contains(t, out.Stderr, "leaky", "restricted queue web")
	expect.Equal(t, "warnings", strings.Count(out.Stderr, "watches the inbox"), 1)
}
