package batch

import (
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// logged returns the job's output. Tasks run at once, so the lines are sorted.
func logged(c *harness.Chute, id string) []string {
	return slices.Sorted(strings.SplitSeq(c.Run("logs", id), "\n"))
}

func TestRetryRunsOnlyTheFailedTasksOfAnArray(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload("gs://chute-inbox/bad.txt", "1\n3\n4\n")
	first := c.AwaitEnd(
		c.Submit(script(`echo "$CHUTE_TASK_INDEX/$CHUTE_TASK_COUNT"; if grep -qx "$CHUTE_TASK_INDEX" "$BAD"; then exit 7; fi`)+
			"inputs: {BAD: gs://chute-inbox/bad.txt}\narray: {count: 6, parallelism: 2}"),
		api.Failed,
		api.ReasonExitCode,
	)
	expect.Equal(
		t, "tasks", completion(t, c, first.ID).Tasks,
		&api.Tasks{Count: 6, Counts: api.Counts{Succeeded: 3, Failed: 3}, FailedIndexes: "1,3-4"},
	)
	expect.Equal(t, "message", first.Message, "3 of 6 tasks failed; task-1: failed with exit code 7")
	harness.Contains(t, c.Run("get", first.ID), "1,3-4")

	c.Upload("gs://chute-inbox/bad.txt", "3\n")
	second := c.AwaitEnd(c.Run("retry", first.ID), api.Failed, api.ReasonExitCode)
	expect.Equal(t, "the second job's log", logged(c, second.ID), []string{"[task-1] 1/6", "[task-3] 3/6", "[task-4] 4/6"})
	expect.Equal(t, "the second job's failures", second.Tasks.FailedIndexes, "3")

	c.Upload("gs://chute-inbox/bad.txt", "none\n")
	third := c.AwaitEnd(c.Run("retry", second.ID, "--wait"), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "the third job's log", logged(c, third.ID), []string{"[task-3] 3/6"})
	expect.Equal(t, "retryOf", []string{second.RetryOf, third.RetryOf}, []string{first.ID, second.ID})
}

func TestALaterAttemptRunsOnlyTheUnfinishedTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	// One task at a time, so the first loses its machine twice: once more than Batch is told to put up with.
	c.Run("dev", "fault", "preempt", "--times", "2")
	record := c.AwaitEnd(c.Submit(script(`echo "attempt $CHUTE_ATTEMPT"`)+
		"array: {count: 3, parallelism: 1}\nresources: {spot: true}\nretry: {preemptions: 1}"), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "log", logged(c, record.ID), []string{"[task-0] attempt 2", "[task-1] attempt 1", "[task-2] attempt 1"})
	expect.Equal(
		t, "restarts", restarts(record),
		[]string{"1 of 3 tasks failed; task-0: the Spot machine was preempted; retry 1 of 1"},
	)
	expect.Equal(t, "tasks", record.Tasks, &api.Tasks{Count: 3, Counts: api.Counts{Succeeded: 3}})
}

func TestBatchItselfRetriesAPreemptedTask(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "fault", "preempt", "--times", "3")
	record := c.AwaitEnd(
		c.Submit(script("true")+"array: {count: 2}\nresources: {spot: true}"),
		api.Succeeded,
		api.ReasonCompleted,
	)
	expect.Equal(t, "attempts and exit code", []int{len(record.Attempts), *record.ExitCode}, []int{1, 0})
}

func TestEachTaskHasItsOwnTimeout(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	record := c.AwaitEnd(
		c.Submit(script(`[ "$CHUTE_TASK_INDEX" = 1 ] || sleep 600`)+"array: {count: 2, parallelism: 1}\ntimeout: 4s"),
		api.Failed,
		api.ReasonTimeout,
	)
	expect.Equal(t, "tasks", record.Tasks, &api.Tasks{Count: 2, Counts: api.Counts{Succeeded: 1, Failed: 1}, FailedIndexes: "0"})
}

func TestATaskFileGivesEachTaskItsValuesAndFiles(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload("gs://chute-inbox/reads/a.fq", "ACGT")
	c.Upload("gs://chute-inbox/reads/2026/b 1.fq", "TTGA")
	request := harness.WriteFile(t, "a.yaml", script(`printf '%s %s' "$SAMPLE" "$(cat "$READS")" >"$OUT"`))
	tasks := harness.WriteFile(t, "tasks.csv", "\ufeff--env SAMPLE;--input READS;--output OUT\r\n"+
		"007;gs://chute-inbox/reads/a.fq;gs://chute-results/qc/a.txt\r\n"+
		`"$(id); ""é""";gs://chute-inbox/reads/2026/b 1.fq;gs://chute-results/qc/b/b.txt`+"\r\n;;\r\n")
	c.Run("submit", request, "--tasks", tasks, "--wait")
	expect.Equal(
		t, "outputs", []string{c.Read("gs://chute-results/qc/a.txt"), c.Read("gs://chute-results/qc/b/b.txt")},
		[]string{"007 ACGT", `$(id); "é" TTGA`},
	)

	bad := harness.WriteFile(t, "bad.tsv", "--input READS\ngs://chute-inbox/a\ns3://elsewhere/b\n")
	harness.Contains(t, c.Try(1, "submit", request, "--tasks", bad).Stderr, "bad.tsv:3: READS")
}

func TestATasksMissingFileFailsTheJob(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	noInput := c.Submit(script("true") + "array: {tasks: [{}, {inputs: {A: gs://chute-inbox/none}}]}")
	noOutput := c.Submit(script("true") + "array: {tasks: [{outputs: {B: gs://chute-results/none}}]}")
	expect.Equal(
		t, "message", c.AwaitEnd(noInput, api.Failed, api.ReasonInputMissing).Message,
		"task-1: input A: gs://chute-inbox/none does not exist",
	)
	expect.Equal(t, "message", c.AwaitEnd(noOutput, api.Failed, api.ReasonOutputMissing).Message,
		"1 of 1 tasks failed; task-0: output B: gs://chute-results/none does not exist")
}

func TestARetryDoesNotNeedTheInputsOfTasksThatAreDone(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload("gs://chute-inbox/a", "good")
	c.Upload("gs://chute-inbox/b", "bad")
	id := c.Submit(
		script(`grep -q good "$IN"`) + "array: {tasks: [{inputs: {IN: gs://chute-inbox/a}}, {inputs: {IN: gs://chute-inbox/b}}]}",
	)
	c.AwaitEnd(id, api.Failed, api.ReasonExitCode)
	expect.NoError(t, c.Cloud.Storage.Bucket("chute-inbox").Object("a").Delete(t.Context()))
	c.Upload("gs://chute-inbox/b", "good")
	c.Run("retry", id, "--wait")
}

func TestLogsTellTasksAndStandardErrorApart(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(
		script(`echo "out $CHUTE_TASK_INDEX"; echo "err $CHUTE_TASK_INDEX" >&2; exit "$CHUTE_TASK_INDEX"`) + "array: {count: 2}",
	)
	got := map[string]job.LogLine{}
	for text := range strings.Lines(c.Run("logs", "-f", id, "-o", "json")) {
		line := harness.Decode[remote.LogLine](t, text)
		got[line.Text] = job.LogLine{Task: line.Task, Stderr: line.Stderr}
	}
	expect.Equal(t, "lines", got, map[string]job.LogLine{
		"out 0": {
			Task: "task-0",
		},
		"err 0": {Task: "task-0", Stderr: true},
		"out 1": {Task: "task-1"},
		"err 1": {Task: "task-1", Stderr: true},
	})
	harness.Contains(t, c.AwaitEnd(id, api.Failed, api.ReasonExitCode).LogTail, "[task-1] err 1\n")
}
