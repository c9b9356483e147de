package queues

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestAQueueAdmitsByPriorityAndThenArrival(t *testing.T) {
	t.Parallel()
	in := start(t, "queues: {team: {limits: {jobs: 1}}}")
	first := in.running("first", "queue: team")
	early, late, urgent := in.inLine("early", "queue: team"), in.inLine("late", "queue: team"), in.inLine(
		"urgent",
		"queue: team, priority: 9",
	)
	harness.Contains(t, in.Run("get", late), "1 of 1 in use; 2 ahead of it")
	harness.Contains(t, in.Run("queues"), "team     3        jobs      ████████████████████")

	for _, id := range []string{first, urgent, early, late} {
		in.AwaitState(id, api.Running, api.ReasonStarted)
		in.succeed(id)
	}
	in.requireEmpty("team")
}

func TestJobsThatNeedOtherResourcesPassAHeadThatWantsAFullGPUType(t *testing.T) {
	t.Parallel()
	in := start(t, "queues: {team: {limits: {cpu: 20, accelerators: {nvidia-l4: 4}}}}")
	holder := in.running("holder", "queue: team, resources: {accelerator: l4:2}")
	large := in.inLine("large", "queue: team, resources: {accelerator: l4:4}")
	small := in.inLine("small", "queue: team, resources: {accelerator: l4}")
	in.running("other", "queue: team, resources: {accelerator: t4}")
	in.running("plain", "queue: team")
	harness.Contains(
		t,
		in.Run("list", "--state", "queued"),
		"needs 4 l4; 2 of 4 in use",
		"would fit, and waits its turn; 1 ahead of it",
	)

	in.succeed(holder)
	in.AwaitState(large, api.Running, api.ReasonStarted)
	harness.Contains(t, in.Run("get", small), "needs 1 l4; 4 of 4 in use")
}

func TestCancellingTheHeadOfALineLetsTheNextIn(t *testing.T) {
	t.Parallel()
	in := start(t, "queues: {team: {limits: {cpu: 4}}}")
	in.running("holder", "queue: team")
	large, small := in.inLine("large", "queue: team, resources: {cpu: 4}"), in.inLine("small", "queue: team")
	in.Run("cancel", large)
	in.AwaitState(small, api.Running, api.ReasonStarted)
}

func TestAJobThatItsQueueCouldNeverAdmitIsRejected(t *testing.T) {
	t.Parallel()
	in := start(t, `
targets: [{name: east, batch: {region: us-east1}}, {name: west, batch: {region: us-west1}}]
queues: {team: {limits: {cpu: 8, accelerators: {l4: 2}}, targets: [west]}}`)
	for i, c := range [][2]string{
		{"queue: team, resources: {accelerator: l4:4}", "needs 4 l4, and the limit is 2"},
		{"queue: team, array: {count: 9}", "needs 9 CPU, and the limit is 8; a lower array.parallelism"},
		{"queue: team, roles: {worker: {replicas: 3, resources: {cpu: 3}}}", "needs 9 CPU"},
		{"queue: taem", "did you mean `team`?"},
		{"queue: team, targets: [east]", "the queue team has no target `east`"},
		{"priority: 100", "must be from 0 to 99"},
		{"after: [prepare]", "is not a whole job id"},
	} {
		harness.Contains(
			t, in.AwaitEnd(in.Submit(request(fmt.Sprint("bad", i), c[0])), api.Rejected, api.ReasonInvalid).Message,
			c[1],
		)
	}
	id := in.running("fine", "queue: team, array: {count: 9, parallelism: 8}")
	harness.Contains(t, in.Run("get", id), "running on west")
}

func TestALimitLoweredBelowUseAdmitsNothingAndBreaksNothing(t *testing.T) {
	t.Parallel()
	dir := func(dir string) func(*dev.Options) { return func(o *dev.Options) { o.Dir = dir } }(t.TempDir())
	in := start(t, "queues: {team: {limits: {cpu: 4}}}", dir)
	a, b := in.running("a", "queue: team, resources: {cpu: 2}"), in.running("b", "queue: team, resources: {cpu: 2}")
	large, small := in.inLine("large", "queue: team, resources: {cpu: 4}"), in.inLine("small", "queue: team")
	expect.NoError(t, in.Local.Close())

	in = start(t, "queues: {team: {limits: {cpu: 2}}}", dir)
	harness.Contains(t, in.Run("get", large), "needs 4 CPU, and the limit is 2")
	// Both attempts outlast the restart, and hold twice the new limit.
	for _, holder := range []string{a, b} {
		expect.NoError(t, in.Local.App.Admitter.AdmitAll(t.Context()))
		expect.Equal(t, "waiting jobs", in.queue("team").Waiting, 2)
		in.succeed(holder)
	}
	in.succeed(small)
	expect.Equal(t, "waiting jobs", in.queue("team").Waiting, 1)
	expect.NoError(t, in.Local.Close())

	in = start(t, "", dir)
	in.succeed(large)
}

func TestALimitOfZeroHoldsJobsUntilItIsRaised(t *testing.T) {
	t.Parallel()
	in := start(t, `
queues:
  jobs: {limits: {jobs: 0}}
  cpu: {limits: {cpu: 0}}
  memory: {limits: {memory: 0}}
  l4: {limits: {cpu: 8, accelerators: {l4: 0}}}`)
	var held []string
	for name, need := range map[string]string{
		"jobs": "a place among the queue's jobs", "cpu": "1 CPU", "memory": "2.0 GiB of memory", "l4": "1 l4",
	} {
		id := in.inLine(name, "queue: "+name+", resources: {cpu: 1, memory: 2Gi, accelerator: l4}")
		harness.Contains(t, in.Run("get", id), "needs "+need+", and the limit is 0", "until that is raised")
		held = append(held, id)
	}
	in.succeed(in.running("plain", "queue: l4"))
	in.AwaitEnd(in.Submit(request("large", "queue: l4, resources: {cpu: 16}")), api.Rejected, api.ReasonInvalid)
	expect.NoError(t, in.Local.Close())

	sameDir := func(o *dev.Options) { o.Dir = in.Dir }
	in = start(t, "queues: {jobs: {limits: {jobs: 1}}, cpu: {limits: {cpu: 1}}, l4: {}}", sameDir)
	for _, id := range held {
		in.succeed(id)
	}
}

var backlog = flag.Int("backlog", 600, "the larger of the two backlogs")

func TestABacklogDrainsWithinItsLimitAtAConstantCost(t *testing.T) {
	short, long := drain(t, 200), drain(t, *backlog)
	t.Logf("reads for each job: %.1f with a backlog of 200, %.1f with %d", short, long, *backlog)
	if long > 1.25*short {
		t.Error("reads for each job grow with the backlog")
	}
}

func drain(t *testing.T, n int) (readsPerJob float64) {
	const limit = 50
	in := start(t, fmt.Sprintf("queues: {team: {limits: {jobs: %d}}}", limit))
	var messages []*pubsubpb.PubsubMessage
	for i := range n {
		messages = append(messages, &pubsubpb.PubsubMessage{Data: []byte(request(fmt.Sprint("job", i), "queue: team"))})
	}
	for batch := range slices.Chunk(messages, 500) {
		in.Publish(gcp.Requests, batch...)
	}
	in.AwaitQuiet(gcp.Requests)
	harness.Eventually(t, func() error {
		if peak := in.tasks.count(0); peak < limit {
			return fmt.Errorf("only %d jobs run", peak)
		}
		return nil
	})
	close(in.tasks.open)
	in.AwaitEvents(n)
	in.AwaitQuiet(gcp.Batch)
	reads := in.Local.Firestore.Counts().Reads

	for id, copies := range in.Journal() {
		if copies[0].Type != "chute.job.v1.succeeded" {
			t.Errorf("%s ended with %s", id, copies[0].Type)
		}
	}
	if peak := in.tasks.count(0); peak != limit {
		t.Errorf("%d jobs ran at once", peak)
	}
	in.requireEmpty("team")
	return float64(reads) / float64(n)
}
