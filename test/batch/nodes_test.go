package batch

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestReplicasRunTogetherAndKnowTheirRanks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "", func(o *dev.Options) { o.MaxTasks = 1 })
	// No replica ends before both have started.
	id := c.Submit(script(`cd "$MEET"; touch "$RANK"; until [ -e 0 ] && [ -e 1 ]; do sleep 0.05; done
  echo "$CHUTE_ROLE $CHUTE_NODE_RANK/$CHUTE_NODE_COUNT $CHUTE_COORDINATOR $RANK/$WORLD_SIZE $MASTER_ADDR"`) +
		"roles: {worker: {replicas: 2}}\nenv: {MEET: " + strconv.Quote(t.TempDir()) + "}")
	record := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	expect.Equal(
		t, "log", logged(c, id),
		[]string{"[worker-0] worker 0/2 localhost 0/2 localhost", "[worker-1] worker 1/2 localhost 1/2 localhost"},
	)
	expect.Equal(t, "roles", record.Roles, map[string]api.Counts{"worker": {Succeeded: 2}})
}

func TestOneReplicasFailureStopsTheOthers(t *testing.T) {
	t.Parallel()
	c, flag := harness.Start(t, ""), harness.WriteFile(t, "flag", "")
	id := c.Submit(script(`[ "$RANK" = 2 ] || sleep 600; until [ -s "$FLAG" ]; do sleep 0.05; done; exit 9`) +
		"roles: {worker: {replicas: 3}}\nenv: {FLAG: " + strconv.Quote(flag) + "}")
	// The failure comes once Batch has nothing more to say about the job's own state.
	c.AwaitState(id, api.Running, api.ReasonStarted)
	c.AwaitQuiet(gcp.Batch)
	expect.NoError(t, os.WriteFile(flag, []byte("fail"), 0o600))

	record := c.AwaitEnd(id, api.Failed, api.ReasonExitCode)
	expect.Equal(t, "message", record.Message, "worker-2: failed with exit code 9")
	expect.Equal(
		t, "state on Batch", onBatch(t, c, "us-central1", record.Attempts[0]).GetStatus().GetState(),
		batchpb.JobStatus_CANCELLED,
	)
}

func TestOnePreemptedReplicaRestartsAll(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "fault", "preempt")
	id := c.Submit(script(`echo "attempt $CHUTE_ATTEMPT"`) + "roles: {worker: {replicas: 2}}\nresources: {spot: true}")
	expect.Equal(t, "attempts", attempts(c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)),
		[]string{"local, n1-standard-1 (Spot): Preempted", "local, n1-standard-1 (Spot): Completed"})
	// The replica that kept its machine waited for the other, and so never started.
	if log := c.Run("logs", id); strings.Count(log, "] attempt 2") != 2 || strings.Contains(log, "] attempt 1") {
		t.Errorf("want only the second attempt's replicas in:\n%s", log)
	}
}
