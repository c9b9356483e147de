package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func (s subject) succeed(request string) job.Record {
	return s.AwaitEnd(s.Submit(request), api.Succeeded, api.ReasonCompleted)
}

func TestArgumentsValuesAndSecretsArriveByteForByte(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		const odd = "$(CHUTE_JOB_ID) $$ ${A} `id` 'q' \"d\" \\n %s ü\n\ttwo lines "
		quoted, err := json.Marshal(odd)
		expect.NoError(t, err)
		record := s.succeed(fmt.Sprintf(`image: alpine
command: [sh, -c, 'printf "%%s|" "$1" "$2" "$ODD" "$TOKEN" "$CHUTE_JOB_ID" "$CHUTE_ATTEMPT" "$CHUTE_TASK_INDEX" "$CHUTE_TASK_COUNT" >"$OUT"', sh]
args: [%[1]s, ""]
env: {ODD: %[1]s}
secrets: {TOKEN: token}
outputs: {OUT: gs://chute-results/out.txt}`, quoted))
		if got, want := s.Read("gs://chute-results/out.txt"), odd+"||"+odd+"|"+secret+"|"+record.ID+"|1|0|1|"; got != want {
			t.Errorf("the container saw\n%q, want\n%q", got, want)
		}
	})
}

func TestInputsOutputsAndAResult(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		s.Upload("gs://chute-inbox/in/a b.txt", "file ")
		s.Upload("gs://chute-inbox/in/sub/c.txt", "folder")
		record := s.succeed(script(`cat "$FILE" "$DIR/c.txt" >"$OUT/both.txt"; echo '{"n": 2}' >"$RESULT"`) +
			"inputs: {FILE: gs://chute-inbox/in/a b.txt, DIR: gs://chute-inbox/in/sub/}\n" +
			"outputs: {OUT: gs://chute-results/my out/, RESULT: gs://chute-results/result.json}")
		if got := s.Read("gs://chute-results/my out/both.txt"); got != "file folder" || string(record.Result) != `{"n":2}` {
			t.Errorf("the output is %q and the result %s", got, record.Result)
		}
		s.AwaitEnd(s.Submit(script("true")+"outputs: {OUT: gs://chute-results/never.txt}"), api.Failed, api.ReasonOutputMissing)
	})
}

func TestAFailureKeepsItsExitCodeAndTheLast100Lines(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		failing, missing := s.Submit(script("seq 150; exit 42")), s.Submit("image: alpine\ncommand: [no-such-program]")
		record := s.AwaitEnd(failing, api.Failed, api.ReasonExitCode)
		lines := strings.Fields(record.LogTail)
		if *record.ExitCode != 42 || len(lines) != 100 || lines[0] != "51" || lines[99] != "150" {
			t.Errorf("exit code %d with the lines %v, want 42 with 51 to 150", *record.ExitCode, lines)
		}
		harness.Contains(t, s.AwaitEnd(missing, api.Failed, api.ReasonExitCode).LogTail, "no-such-program")
	})
}

func TestATimeoutStopsAJobOrOneTask(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		single := s.Submit(script(forever) + "timeout: 1s")
		array := s.Submit(script(`[ "$CHUTE_TASK_INDEX" = 0 ] || `+forever) + "timeout: 5s\narray: {count: 2}")
		s.AwaitEnd(single, api.Failed, api.ReasonTimeout)
		if tasks := s.AwaitEnd(array, api.Failed, api.ReasonTimeout).Tasks; tasks.Succeeded != 1 || tasks.FailedIndexes != "1" {
			t.Errorf("the tasks are %+v, want only task 1 to fail", tasks)
		}
	})
}

func TestFollowingALogShowsEachLineOnceAndEndsWithTheJob(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		gate := filepath.Join(t.TempDir(), "gate")
		id := s.Submit(script("echo first; until test -e '" + gate + "'; do sleep 0.2; done; echo second"))
		var lines []string
		expect.NoError(t, s.Logs(t.Context(), id, true, func(line remote.LogLine) {
			lines = append(lines, line.Text)
			expect.NoError(t, os.WriteFile(gate, nil, 0o600))
		}))
		if got, again := strings.Join(lines, "\n"), s.Run("logs", "-f", id); got != "first\nsecond" || again != got {
			t.Errorf("the log is %q while it runs, and %q afterwards", got, again)
		}
	})
}

func TestACancelEndsARunningJob(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		id := s.Submit(script(forever) + "array: {count: 3, parallelism: 2}")
		s.AwaitState(id, api.Running, api.ReasonStarted)
		s.Run("cancel", id)
		tasks := s.AwaitEnd(id, api.Cancelled, api.ReasonCancelled).Tasks
		if tasks.Counts != (api.Counts{}) || tasks.FailedIndexes != "" {
			t.Errorf("the tasks are %+v, want none that runs, succeeded or failed", tasks)
		}
	})
}

func TestAnArrayGoesOnPastAFailureAndARetryRunsOnlyWhatIsLeft(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		fixed := filepath.Join(t.TempDir(), "fixed")
		line := `echo "of $CHUTE_TASK_COUNT"; case $CHUTE_TASK_INDEX in 1|3|4) test -e '` + fixed + `' || exit 9;; esac`
		id := s.Submit(script(line) + "array: {count: 6, parallelism: 3}")
		record := s.AwaitEnd(id, api.Failed, api.ReasonExitCode)
		want := api.Tasks{Count: 6, Counts: api.Counts{Succeeded: 3, Failed: 3}, FailedIndexes: "1,3-4"}
		if *record.Tasks != want {
			t.Errorf("the tasks are %+v, want %+v", *record.Tasks, want)
		}
		harness.Contains(t, record.Message, "3 of 6 tasks failed; task-1: failed with exit code 9")

		expect.NoError(t, os.WriteFile(fixed, nil, 0o600))
		again := s.AwaitEnd(s.Run("retry", id), api.Succeeded, api.ReasonCompleted)
		lines := strings.Split(s.Run("logs", again.ID), "\n")
		slices.Sort(lines)
		wantLines := []string{"[task-1] of 6", "[task-3] of 6", "[task-4] of 6"}
		if !slices.Equal(lines, wantLines) || again.Tasks.Succeeded != again.Tasks.Count {
			t.Errorf("the retry ran %q, and its tasks are %+v", lines, again.Tasks)
		}
	})
}

func TestEachTaskGetsItsOwnValuesAndFiles(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		s.Upload("gs://chute-inbox/a/0.txt", "zero")
		s.Upload("gs://chute-inbox/b/1 1.txt", "one")
		s.succeed(script(`printf '%s:%s' "$WHO" "$(cat "$IN")" >"$OUT"`) + `array:
  tasks:
    - {env: {WHO: "-- $(id)"}, inputs: {IN: gs://chute-inbox/a/0.txt}, outputs: {OUT: gs://chute-results/t/x/0.txt}}
    - {env: {WHO: "a=b; $$"}, inputs: {IN: gs://chute-inbox/b/1 1.txt}, outputs: {OUT: gs://chute-results/t/y/z/1.txt}}`)
		got := s.Read("gs://chute-results/t/x/0.txt") + "|" + s.Read("gs://chute-results/t/y/z/1.txt")
		if got != "-- $(id):zero|a=b; $$:one" {
			t.Errorf("the tasks wrote %q", got)
		}
	})
}

func TestReplicasGetTheirRanks(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		const line = `[ "$MASTER_ADDR" = "${CHUTE_COORDINATOR:?}" ]; ` +
			`echo "$CHUTE_ROLE $CHUTE_NODE_RANK/$CHUTE_NODE_COUNT $RANK/$WORLD_SIZE $MASTER_PORT"`
		record := s.succeed(script(line) + "env: {MASTER_PORT: 1234}\nroles: {worker: {replicas: 2}}")
		harness.Contains(t, s.Run("logs", record.ID), "[worker-0] worker 0/2 0/2 1234", "[worker-1] worker 1/2 1/2 1234")
		if counts := record.Roles["worker"]; counts != (api.Counts{Succeeded: 2}) {
			t.Errorf("the workers are %s", counts)
		}
	})
}
