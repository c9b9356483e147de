// Package pipelines runs pipelines through real clients, on the local Batch server and on a real control plane.
package pipelines

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

const runRule = `rules:
  - name: run
    match: "runs/{run:*}/done"
    job:
      image: alpine
      resources: {cpu: 100m, memory: 128Mi}
      each: {rows: "gs://chute-inbox/runs/{{match.run}}/sheet.csv", key: id}
      labels: {run: "{{match.run}}", project: "{{item.project}}"}
      steps:
        check:
          inputs: {IN: "gs://chute-inbox/runs/{{match.run}}/{{item.id}}.txt"}
          outputs: {OUT: "gs://chute-results/{{match.run}}/{{item.id}}.checked"}
          script: grep -v corrupt "$IN" >"$OUT"
        count:
          needs: [check]
          pack: {size: 10, wait: 1s}
          inputs: {IN: "gs://chute-results/{{match.run}}/{{item.id}}.checked"}
          outputs: {RESULT: "gs://chute-results/{{match.run}}/{{item.id}}.json"}
          script: echo $(($(wc -c <"$IN"))) >"$RESULT"
        summary:
          needs: [count]
          once: true
          outputs: {OUT: "gs://chute-results/{{match.run}}/summary.json"}
          script: cat "$CHUTE_ITEMS" >"$OUT"
`

func counts(count, succeeded, failed, earlier int) api.StepCounts {
	return api.StepCounts{Count: count, Counts: api.Counts{Succeeded: succeeded, Failed: failed}, Earlier: earlier}
}

// resume retries a pipeline, and returns the new one's id.
func resume(t *testing.T, c *harness.Chute, id string) (retry string) {
	t.Helper()
	c.Run("retry", id)
	harness.Eventually(t, func() error {
		record, err := c.Get(t.Context(), id)
		retry = record.RetriedAs
		if err == nil && retry == "" {
			return fmt.Errorf("%s names no retry", id)
		}
		return err
	})
	return retry
}

func TestAFailedItemHoldsUpOnlyWhatNeedsItAndAResumeRunsOnlyThat(t *testing.T) {
	t.Parallel()
	t.Run("batch", func(t *testing.T) {
		t.Parallel()
		failAndResume(t, harness.Start(t, runRule))
	})
	t.Run("gke", func(t *testing.T) {
		t.Parallel()
		k := cluster.Shared(t)
		access := k.Join(t)
		c := harness.Start(t, "targets:\n"+access.Target("gke")+runRule)
		k.UseStorage(access.Namespace, c.Cloud)
		failAndResume(t, c)
	})
}

func failAndResume(t *testing.T, c *harness.Chute) {
	// The run's name holds what would be a template and a wildcard, if it were not text.
	const run = "{{item.id}}*"
	const folder, summary = "gs://chute-inbox/runs/" + run + "/", "gs://chute-results/" + run + "/summary.json"
	c.Upload(folder+"sheet.csv", "\ufeffid;project\r\n007;a\r\n$(b);b\r\n;\r\n")
	c.Upload(folder+"007.txt", "good\n")
	c.Upload(folder+"$(b).txt", "corrupt\n")
	c.Upload(folder+"done", "")

	id := c.AwaitJobs(store.Filter{}, 1)[0].ID
	first := c.AwaitEnd(id, api.Failed, api.ReasonStepFailed)
	expect.Equal(t, "steps", first.Steps,
		map[string]api.StepCounts{"check": counts(2, 1, 1, 0), "count": counts(2, 1, 1, 0), "summary": counts(1, 0, 1, 0)})
	expect.Equal(t, "message", first.Message, "3 of 5 jobs did not succeed; check of $(b): failed with exit code 1")
	expect.Equal(t, "failures", first.Failures, []api.StepFailure{{
		JobID: api.StepJobID(id, "check", "$(b)"), Step: "check", Item: "$(b)",
		Reason: api.ReasonExitCode, Message: "failed with exit code 1",
	}})
	expect.Equal(t, "the pipeline's labels", first.Labels, map[string]string{"run": run})
	good := c.AwaitEnd(api.StepJobID(id, "count", "007"), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "a job's labels", good.Labels, map[string]string{"run": run, "project": "a"})
	unrun := c.AwaitEnd(api.StepJobID(id, "summary", ""), api.Failed, api.ReasonDependencyFailed)
	expect.Equal(t, "attempts at the summary", len(unrun.Attempts), 0)

	c.Upload(folder+"$(b).txt", "corrected\n")
	c.Upload(folder+"sheet.csv", "a resume does not read the sheet again")
	second := c.AwaitEnd(resume(t, c, id), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "steps", second.Steps,
		map[string]api.StepCounts{"check": counts(2, 2, 0, 1), "count": counts(2, 2, 0, 1), "summary": counts(1, 1, 0, 0)})
	c.AwaitJobs(store.Filter{Pipeline: second.ID}, 3)
	expect.Equal(t, "summary", c.Read(summary), `[{"key":"007","values":{"id":"007","project":"a"},"results":{"count":5}},`+
		`{"key":"$(b)","values":{"id":"$(b)","project":"b"},"results":{"count":10}}]`+"\n")

	c.AwaitEvents(2 + 5 + 3)
	event := c.Journal()[good.ID][0].Job
	expect.Equal(t, "a job's event", []string{event.Pipeline, event.Step, event.Item}, []string{id, "count", "007"})
	expect.Equal(t, "the pipeline's event", c.Journal()[second.ID][0].Job.Steps, second.Steps)

	harness.Contains(t, c.Try(1, "retry", id).Stderr, "already resumed, as "+second.ID)
}

func TestAJobFileRunsOverTheFilesBesideIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for _, name := range []string{"a.txt", "b c.txt", "d.txt.part", "deeper/e.txt"} {
		c.Upload("gs://chute-inbox/[x]/"+name, "text of "+name)
	}
	c.Upload("gs://chute-inbox/[x]/all.job.yaml", `image: alpine
each: {files: "*", key: stem}
inputs: {IN: "{{item.uri}}"}
outputs: {OUT: "out/{{item.stem}}.copy"}
script: cp "$IN" "$OUT"
`)
	record := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "steps", record.Steps, map[string]api.StepCounts{api.DefaultStep: counts(2, 2, 0, 0)})
	expect.Equal(t, "output", c.Read("gs://chute-inbox/[x]/out/b c.copy"), "text of b c.txt")
}

func TestStepsMayBeArraysAndGroupsAndRunOnceBeforeTheItems(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {small: {limits: {jobs: 1}}}")
	id := c.Submit(`image: alpine
script: "true"
each: {values: [x, y]}
steps:
  index: {once: true, queue: small}
  shards: {needs: [index], array: {count: 2}, queue: small}
  train: {needs: [shards], roles: {worker: {replicas: 2}}}
`)
	record := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	cost := 0.0
	ended := func(step, item string) job.Record {
		r := c.AwaitEnd(api.StepJobID(id, step, item), api.Succeeded, api.ReasonCompleted)
		cost += r.EstimatedCost
		return r
	}
	index := ended("index", "")
	for _, item := range []string{"x", "y"} {
		shards, train := ended("shards", item), ended("train", item)
		expect.Equal(t, "the step's queue", []string{shards.Queue, train.Queue}, []string{"small", api.DefaultQueue})
		if shards.Current().SubmittedAt.Before(index.FinishedAt) || train.Current().SubmittedAt.Before(shards.FinishedAt) {
			t.Errorf("a step of %s started before what it needs had ended", item)
		}
	}
	expect.Equal(t, "cost", fmt.Sprintf("%.8f", record.EstimatedCost), fmt.Sprintf("%.8f", cost))
}

func TestCancellingAPipelineCancelsItsJobs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(`image: alpine
each: {values: [quick, slow]}
env: {PACE: "{{item.value}}"}
script: '[ "$PACE" = quick ] || sleep 600'
steps: {first: {}, second: {needs: [first]}, last: {needs: [second], once: true, script: "true"}}
`)
	c.AwaitEnd(api.StepJobID(id, "second", "quick"), api.Succeeded, api.ReasonCompleted)
	c.AwaitState(api.StepJobID(id, "first", "slow"), api.Running, api.ReasonStarted)
	live := harness.Decode[api.Job](t, c.Run("get", id, "-o", "json"))
	expect.Equal(t, "progress", live.Steps["first"], api.StepCounts{Count: 2, Counts: api.Counts{Active: 1, Succeeded: 1}})

	c.Run("cancel", id)
	record := c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	half := api.StepCounts{Count: 2, Counts: api.Counts{Succeeded: 1}, Cancelled: 1}
	expect.Equal(
		t,
		"steps",
		record.Steps,
		map[string]api.StepCounts{"first": half, "second": half, "last": {Count: 1, Cancelled: 1}},
	)
	expect.Equal(t, "failures", len(record.Failures), 0)
}

func TestAPipelineNamesTheJobsOfAPackThatWasCancelled(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(`{image: alpine, script: sleep 600, pack: {size: 1}, each: {values: [a]}}`)
	member := c.AwaitState(c.AwaitJobs(store.Filter{Pipeline: id}, 1)[0].ID, api.Pending, api.ReasonPacked)
	c.Run("cancel", member.InPack())
	failures := c.AwaitEnd(id, api.Failed, api.ReasonStepFailed).Failures
	if len(failures) != 1 || failures[0].JobID != member.ID {
		t.Errorf("the causes are %+v, want %s", failures, member.ID)
	}
}

func TestALargePipelineIsMadeInBatchesAndHonoursAnEarlyCancel(t *testing.T) {
	t.Parallel()
	const items = 700
	c := harness.Start(t, "queues: {held: {limits: {jobs: 0}}}")
	sheet := "id\n"
	for i := range items {
		sheet += fmt.Sprintln(i)
	}
	c.Upload("gs://chute-inbox/sheet.csv", sheet)
	early := api.StepJobID(api.JobID("big", "k"), "a", "555")
	cancel := map[string]string{topics.AttrAction: topics.ActionCancel, topics.AttrJobID: early}
	c.Publish(gcp.Requests, &pubsubpb.PubsubMessage{Attributes: cancel})
	harness.Eventually(t, func() error {
		_, err := c.Store.Get(t.Context(), early)
		return err
	})
	id := c.Submit(`{name: big, key: k, image: alpine, queue: held, each: {rows: "gs://chute-inbox/sheet.csv"},
  steps: {a: {}, b: {needs: [a]}, c: {needs: [a, b]}}}`)
	c.AwaitState(id, api.Running, api.ReasonStarted)
	c.AwaitEnd(api.StepJobID(id, "c", "555"), api.Cancelled, api.ReasonCancelled)
	c.AwaitJobs(store.Filter{Pipeline: id, Step: "b"}, items)
	c.AwaitJobs(store.Filter{}, 1)
}

func TestAPipelineWithAFaultIsRejectedWhole(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `policy: {buckets: ["chute-*"], max: {cpu: 2}}`)
	const steps = `
steps:
  first: {}
  second: {needs: [first], outputs: {OUT: "gs://chute-results/{{item.path}}"}}
`
	for name, test := range map[string]struct {
		sheet, rest string
		reason      api.Reason
		want        string
	}{
		"column":  {sheet: "id,paths\n1,a\n", want: "column.csv:1"},
		"repeat":  {sheet: "id,path\n1,a\n\n1,b\n", want: "repeat.csv:4: repeats the key `1` of gs://chute-inbox/repeat.csv:2"},
		"no key":  {sheet: "id,path\n1,a\n,b\n", want: "no key.csv:3: its `id` is empty"},
		"empty":   {sheet: "id,path\n", want: "empty.csv:1: has a header, but no rows"},
		"absent":  {want: "absent.csv does not exist"},
		"escape":  {sheet: "id,path\n1,a\n2,../b\n", want: "escape.csv:3: step second of `2`"},
		"same":    {sheet: "id,path\n1,a\n2,a\n", want: "gs://chute-results/a is also written for `1`"},
		"too big": {sheet: "id,path\n1,a\n", rest: "  third: {resources: {cpu: 4}}", reason: api.ReasonDenied, want: "step third of `1`"},
	} {
		t.Run(name, func(t *testing.T) {
			c, uri := c.For(t), "gs://chute-inbox/"+name+".csv"
			if test.sheet != "" {
				c.Upload(uri, test.sheet)
			}
			request := fmt.Sprintf("name: %s\nkey: k\nimage: alpine\neach: {rows: %q}", name, uri) + steps + test.rest
			c.Publish(gcp.Requests, &pubsubpb.PubsubMessage{Data: []byte(request)})
			id := api.JobID(name, "k")
			harness.Contains(t, c.AwaitEnd(id, api.Rejected, cmp.Or(test.reason, api.ReasonInvalid)).Message, test.want)
			c.AwaitJobs(store.Filter{Pipeline: id}, 0)
		})
	}
}
