package batch

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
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
	record := chute.AwaitEnd(id, api.Failed, api.ReasonOutputMissing)
	harness.Contains(t, record.Message, "task-0: output OUT: gs://chute-results/array/0.txt does not exist")
	harness.Contains(t, record.LogTail, "nothing to do")
	expect.Equal(t, "tasks", *record.Tasks, api.Tasks{Count: 3, Counts: api.Counts{Succeeded: 2, Failed: 1}, FailedIndexes: "0"})

	retry := strings.TrimSpace(chute.Run("retry", id))
	expect.Equal(t, "the retry's tasks", chute.AwaitEnd(retry, api.Failed, api.ReasonOutputMissing).Attempts[0].Indexes, "0")
}

func TestAnEarlierJobsOutputIsNotThisJobs(t *testing.T) {
	t.Parallel()
	chute := harness.Start(t, "")
	submit := func(script, more string) string {
		return chute.Submit(
			"{image: alpine, outputs: {RESULT: gs://chute-results/score}, script: '" + script + "', " + more + "}",
		)
	}
	const writes = `echo 7 > "$RESULT"`
	chute.AwaitEnd(submit(writes, ""), api.Succeeded, api.ReasonCompleted)

	idle := chute.AwaitEnd(submit("true", ""), api.Failed, api.ReasonOutputMissing)
	harness.Contains(t, idle.Message, "before this job", "reuseOutputs")
	expect.Equal(t, "result", string(idle.Result), "")

	for script, more := range map[string]string{"true": "reuseOutputs: true", writes: "", `touch "$RESULT"`: ""} {
		expect.Equal(t, script, string(chute.AwaitEnd(submit(script, more), api.Succeeded, api.ReasonCompleted).Result), "7")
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
		chute.AwaitEnd(id, api.Failed, api.ReasonExitCode)
		id = strings.TrimSpace(chute.Run("retry", id))
	}
	chute.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
}
