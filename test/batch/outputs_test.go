package batch

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/expect"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/harness"
)

func TestATaskThatWritesNothingFailsThoughAnotherIsRetried(t *testing.T) {
	t.Parallel()
	chute := harness.Start(t, "")
	// Task 1 is retried for memory, which takes no pause.
	id := chute.Submit(`
image: alpine
script: |
  if [ "$CHUTE_TASK_INDEX" = 0 ]; then echo "nothing to do"; exit 0; fi
  if [ "$CHUTE_TASK_INDEX$CHUTE_ATTEMPT" = 11 ]; then exit 137; fi
  echo ok > "$OUT"
retry: {maxMemory: 4Gi}
array:
  tasks:
    - outputs: {OUT: gs://chute-results/array/0.txt}
    - outputs: {OUT: gs://chute-results/array/1.txt}
    - outputs: {OUT: gs://chute-results/array/2.txt}
`)
	record := chute.AwaitEnd(id, job.Failed, job.ReasonOutputMissing)
	harness.Contains(t, record.Message, "task-0: output OUT: gs://chute-results/array/0.txt does not exist")
	harness.Contains(t, record.LogTail, "nothing to do")
	expect.Equal(t, "tasks", *record.Tasks, job.Tasks{Count: 3, Counts: job.Counts{Succeeded: 2, Failed: 1}, FailedIndexes: "0"})

	retry := strings.TrimSpace(chute.Run("retry", id))
	expect.Equal(t, "the retry's tasks", chute.AwaitEnd(retry, job.Failed, job.ReasonOutputMissing).Attempts[0].Indexes, "0")
}

func TestAnEarlierJobsOutputIsNotThisJobs(t *testing.T) {
	t.Parallel()
	chute := harness.Start(t, "")
	submit := func(script, more string) string {
		return chute.Submit("{image: alpine, outputs: {RESULT: gs://chute-results/score}, script: '" + script + "', " + more + "}")
	}
	const writes = `echo 7 > "$RESULT"`
	chute.AwaitEnd(submit(writes, ""), job.Succeeded, job.ReasonCompleted)

	idle := chute.AwaitEnd(submit("true", ""), job.Failed, job.ReasonOutputMissing)
	harness.Contains(t, idle.Message, "before this job", "reuseOutputs")
	expect.Equal(t, "result", string(idle.Result), "")

	for script, more := range map[string]string{"true": "reuseOutputs: true", writes: "", `touch "$RESULT"`: ""} {
		expect.Equal(t, script, string(chute.AwaitEnd(submit(script, more), job.Succeeded, job.ReasonCompleted).Result), "7")
	}
}

func TestARetryMayKeepWhatTheJobsBeforeItWrote(t *testing.T) {
	t.Parallel()
	chute := harness.Start(t, "")
	// The first run writes its output and fails, the second only fails, and the third has nothing left to do.
	id := chute.Submit(`
image: alpine
script: |
  [ -e "$OUT" ] || { echo done > "$OUT"; exit 1; }
  [ -e "$SEEN" ] || { touch "$SEEN"; exit 1; }
outputs: {OUT: gs://chute-results/kept/out, SEEN: gs://chute-results/kept/seen}
`)
	for range 2 {
		chute.AwaitEnd(id, job.Failed, job.ReasonExitCode)
		id = strings.TrimSpace(chute.Run("retry", id))
	}
	chute.AwaitEnd(id, job.Succeeded, job.ReasonCompleted)
}
