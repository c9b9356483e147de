package batch

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestATaskThatIsPreemptedLaterResumesFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "create-bucket", "gs://checkpoints")
	armed := c.Try(0, "dev", "fault", "preempt", "--after", "2s")
	expect.Equal(t, "standard output", armed.Stdout, "")
	harness.Contains(t, armed.Stderr, "preempt is armed, and will happen 1 time, once a task has run for 2s.")
	const resume = `[ -e "$OUT/step" ] || { echo 41 >"$OUT/step"; sleep 600; }
  echo $(($(cat "$OUT/step") + 1)) >"$OUT/RESULT"`
	id := c.Submit(script(resume) + "resources: {spot: true}\noutputs: {OUT: gs://checkpoints/run/}")

	record := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "attempts", len(record.Attempts), 2)
	expect.Equal(t, "end of the first attempt", record.Attempts[0].Reason, api.ReasonPreempted)
	expect.Equal(t, "result", string(record.Result), "42")
}

func TestBadDelaysAndBucketsAreRefused(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	harness.Contains(t, c.Try(2, "dev", "fault", "quota", "--after", "1s").Stderr, "only for preempt")
	harness.Contains(t, c.Try(2, "dev", "fault", "preempt", "--after", "-1s").Stderr, "negative")
	harness.Contains(t, c.Try(2, "dev", "create-bucket", "Upper").Stderr, `"Upper"`, "lower-case")
	harness.Contains(t, c.Try(0, "dev", "create-bucket", "chute-inbox").Stderr, "exists already")
}
