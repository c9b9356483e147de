package queues

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/harness"
)

func TestAJobStartsOnceThoseBeforeItHaveSucceeded(t *testing.T) {
	t.Parallel()
	in := start(t, "queues: {team: {limits: {jobs: 1}}}")
	merge := in.Submit(request("merge", "queue: team, after: ["+idOf("left")+", "+idOf("right")+"]"))
	left := in.running("left", "queue: team")
	harness.Contains(t, in.Run("get", merge), left+" (Running)", idOf("right")+" (not arrived)")

	in.succeed(left)
	in.succeed(in.running("right", ""))
	in.succeed(merge)
	in.running("late", "after: ["+merge+"]")
}

func TestAFailureReachesEveryJobAfterIt(t *testing.T) {
	t.Parallel()
	in := start(t, "")
	first, slow := in.running("first", ""), in.running("slow", "")
	second := in.Submit(request("second", "after: ["+first+", "+slow+"]"))
	third := in.Submit(request("third", "after: ["+second+"]"))
	in.tasks.exit(first) <- 3
	harness.Contains(t, in.AwaitEnd(second, api.Failed, api.ReasonDependencyFailed).Message, first, "Failed (ExitCode)")
	harness.Contains(t, in.AwaitEnd(third, api.Failed, api.ReasonDependencyFailed).Message, second)
}

func TestACycleFailsAtOnce(t *testing.T) {
	t.Parallel()
	in := start(t, "")
	a, b, c, self := idOf("a"), idOf("b"), idOf("c"), idOf("self")
	for _, each := range [][2]string{{"a", b}, {"b", c}, {"c", a}, {"self", self}} {
		in.Await(
			in.Submit(request(each[0], "after: ["+each[1]+"]")),
			func(r job.Record) bool { return r.Acyclic || r.State.Terminal() },
		)
	}
	harness.Contains(t, in.AwaitEnd(c, api.Failed, api.ReasonDependencyFailed).Message, c+" after "+a+" after "+b+" after "+c)
	harness.Contains(t, in.AwaitEnd(self, api.Failed, api.ReasonDependencyFailed).Message, self+" after "+self)
	in.AwaitEnd(a, api.Failed, api.ReasonDependencyFailed)
	in.AwaitEnd(b, api.Failed, api.ReasonDependencyFailed)
}
