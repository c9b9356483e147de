package queues

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/harness"
)

func TestAZeroInARequestOrAFlagIsNotTakenForTheDefault(t *testing.T) {
	t.Parallel()
	in := start(t, "")
	for name, c := range map[string][2]string{
		"array": {"array: {count: 3, parallelism: 0}", "array.parallelism: must be from 1 to 5000, not 0"},
		"retry": {"retry: {memoryFactor: 0, maxMemory: 8Gi}", "retry.memoryFactor: must be from 1.1 to 16"},
	} {
		harness.Contains(t, in.AwaitEnd(in.Submit(request(name, c[0])), job.Rejected, job.ReasonInvalid).Message, c[1])
	}
	for _, command := range []string{
		"run --image alpine --count 0 -- work",
		"run --image alpine --count 3 --parallelism 0 -- work",
		"dev --max-tasks 0 --runner none",
	} {
		harness.Contains(t, in.Try(2, strings.Fields(command)...).Stderr, "must be more than zero")
	}
}
