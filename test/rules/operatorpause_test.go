package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const quickJob = "image: alpine\nscript: 'true'\n"

// order skips the command's wait, which one process does not need.
func order(t *testing.T, c *harness.Chute, order job.PauseOrder) {
	t.Helper()
	expect.NoError(t, c.Local.App.ApplyOrder(t.Context(), order))
}

func TestAPausedQueueHoldsItsJobsAndResumesThemInOrder(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {web: {limits: {jobs: 1}}}", func(opts *dev.Options) { opts.SweepEvery = time.Hour })
	expect.NoError(t, c.Local.App.Sweep(t.Context(), time.Now()))
	running := c.Submit("{queue: web, image: alpine, script: 'sleep 600'}")
	c.Await(running, func(r job.Record) bool { return r.State == api.Running })
	inLine := c.Submit(quickJob + "queue: web")
	c.AwaitState(inLine, api.Queued, api.ReasonInLine)

	harness.Contains(t, c.Run("pause", "--queue", "web", "--reason", "disk\nfull"), "the queue web was paused by", "disk full")
	urgent, unwanted := c.Submit(quickJob+"queue: web\npriority: 9"), c.Submit(quickJob+"queue: web")
	for _, id := range []string{inLine, urgent, unwanted} {
		held := c.AwaitState(id, api.Queued, api.ReasonPaused)
		harness.Contains(t, held.Message, "disk full", "chute resume --queue web")
		expect.Equal(t, "has no timer", held.DueAt.IsZero() && held.Deadline.IsZero(), true)
		expect.Equal(t, "format", held.Format(), 2)
	}
	for _, command := range []string{"pause", "queues", "doctor"} {
		harness.Contains(t, c.Run(command), "the queue web was paused by", "disk full")
	}
	queues := harness.Decode[[]remote.Queue](t, c.Run("queues", "-o", "json"))
	web := queues[slices.IndexFunc(queues, func(q remote.Queue) bool { return q.Name == "web" })]
	expect.Equal(t, "held", web.Held, 3)
	c.AwaitEnd(c.Submit(quickJob), api.Succeeded, api.ReasonCompleted)
	c.Await(running, func(r job.Record) bool { return r.State == api.Running })
	for _, id := range []string{running, unwanted} {
		c.Run("cancel", id)
		c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	}

	c.Run("resume", "--queue", "web")
	first, second := c.AwaitEnd(
		urgent,
		api.Succeeded,
		api.ReasonCompleted,
	), c.AwaitEnd(
		inLine,
		api.Succeeded,
		api.ReasonCompleted,
	)
	expect.Equal(t, "the urgent job is first", first.Attempts[0].SubmittedAt.Before(second.Attempts[0].SubmittedAt), true)

	lateCopy := `{"queue": "web", "serial": 1, "paused": true}`
	for _, text := range []string{lateCopy, "not JSON"} {
		c.Publish(gcp.Sweep, &pubsubpb.PubsubMessage{Attributes: map[string]string{topics.AttrPause: text}})
	}
	c.AwaitQuiet(gcp.Sweep)
	expect.Equal(t, "pauses", strings.TrimSpace(c.Run("pause", "-o", "json")), "[]")
}

func TestARulesPauseHoldsTheJobsOfItsPipelinesAndItsPacks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
queues: {closed: {limits: {jobs: 0}}}
rules:
  - name: flow
    match: '*.txt'
    job: {steps: {one: {queue: closed, image: alpine, script: 'true'}}}
  - name: small
    match: '*.csv'
    job: {queue: closed, image: alpine, script: 'true', pack: {size: 2, wait: 1s}}`)
	c.Upload(inbox+"a.txt", "x")
	pipeline := c.AwaitJobs(store.Filter{Rule: "flow"}, 1)[0].ID
	step := c.AwaitJobs(store.Filter{Pipeline: pipeline}, 1)[0].ID
	c.Upload(inbox+"a.csv", "x")
	member := c.AwaitState(c.AwaitJobs(store.Filter{Rule: "small"}, 1)[0].ID, api.Pending, api.ReasonPacked)
	for rule, id := range map[string]string{"flow": step, "small": member.InPack()} {
		c.AwaitState(id, api.Queued, api.ReasonInLine)
		order(t, c, job.PauseOrder{Scope: job.Scope{Rule: rule}, Serial: 1, Paused: true})
		harness.Contains(t, c.AwaitState(id, api.Queued, api.ReasonPaused).Message, "the rule "+rule)
	}
	c.Run("cancel", step)
	c.AwaitEnd(step, api.Cancelled, api.ReasonCancelled)
	retry := c.Run("retry", step)
	c.AwaitState(retry, api.Queued, api.ReasonPaused)
	harness.Contains(t, c.Run("list", "--rule", "flow"), retry)
	c.Run("resume", "--rule", "flow")
	c.AwaitState(retry, api.Queued, api.ReasonInLine)
}

func TestAPauseOfSomethingUnknownIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, limitedTo(5)+"\nqueues: {website: {}}")
	c.AwaitConfig()
	harness.Contains(t, c.Try(1, "pause", "--queue", "wbsite").Stderr, "did you mean `website`?")
	harness.Contains(t, c.Try(1, "resume", "--rule", "lop").Stderr, "did you mean `loop`?")
	for _, args := range [][]string{
		{"pause", "--queue", ""},
		{"pause", "--all=false"},
		{"pause", "--reason", "why"},
		{"pause", "--all", "--rule", "loop"},
		{"pause", "--all", "--reason", strings.Repeat("x", job.MaxPauseText+1)},
		{"resume"},
		{"resume", "--queue", ""},
	} {
		c.Try(2, args...)
	}
}
