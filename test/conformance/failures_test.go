package conformance

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestAScriptIsBashAndAKilledStageEarnsMoreMemory(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		bash := s.Submit(script(`if [[ a == a ]]; then yes STRICT | head -1; else echo LAX; fi`))
		pipe := s.Submit(script(`sh -c 'echo half; kill -9 $$' | gzip >"$OUT"`) +
			"outputs: {OUT: gs://chute-results/reads.gz}\nretry: {maxMemory: 4Gi}")
		s.AwaitEnd(bash, api.Succeeded, api.ReasonCompleted)
		expect.Equal(t, "log", s.Run("logs", bash), "STRICT")
		expect.Equal(t, "attempts", len(s.AwaitEnd(pipe, api.Failed, api.ReasonOutOfMemory).Attempts), 2)
	})
}

func TestALaunchersCodeAndTheRequestsOwnMeanOutOfMemory(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		record := s.succeed(script(`case $CHUTE_ATTEMPT in 1) exit 247;; 2) exit 3;; esac`) +
			"retry: {maxMemory: 8Gi, memoryExitCodes: [3]}")
		for i, code := range []int{247, 3} {
			if attempt := record.Attempts[i]; attempt.Reason != api.ReasonOutOfMemory || *attempt.ExitCode != code {
				t.Errorf("attempt %d is not out of memory with the code %d:\n%s", i+1, code, harness.Story(record))
			}
		}
	})
}

func TestACodeThatIsNotRetriedDecidesAnArrayAndKeepsItsLog(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		// The last task fills a whole tail.
		const tasks = `case $CHUTE_TASK_INDEX in %d) echo broken; exit 1;; %d) echo busy; exit 75;; *) seq 150;; esac`
		const fields = "retry: {failures: 1, exitCodes: [75]}\narray: {count: 3, parallelism: 1}"
		ids := []string{s.Submit(script(fmt.Sprintf(tasks, 0, 1)) + fields), s.Submit(script(fmt.Sprintf(tasks, 1, 0)) + fields)}
		for broken, id := range ids {
			record := s.AwaitEnd(id, api.Failed, api.ReasonExitCode)
			expect.Equal(t, "attempts and exit code", []int{len(record.Attempts), *record.ExitCode}, []int{1, 1})
			expect.Equal(t, "log tail", record.LogTail, fmt.Sprintf("[task-%d] broken\n", broken))
		}
	})
}

func TestTheLogTailCanBeThatOfATaskThatExitedWith0(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		a := s.attempt(t, script(`echo "I am $CHUTE_TASK_INDEX"`)+"array: {count: 3}")
		a.launch()
		a.await(job.PhaseEnded)
		cause := job.TaskFailure{Position: 1, Outcome: api.Outcome{Reason: api.ReasonOutputMissing}}
		a.run.Attempt.Outcome = a.run.AttemptOutcome(cause, 1)
		tail, err := a.LogTail(t.Context(), a.run)
		expect.NoError(t, err)
		expect.Equal(t, "log tail", tail, "[task-1] I am 1\n")
	})
}

func TestAFailedGroupCountsAndQuotesOnlyTheReplicaThatFailed(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		spoke := filepath.Join(t.TempDir(), "spoke")
		id := s.Submit(script(fmt.Sprintf(`if [ $RANK = 0 ]; then seq 150; touch '%s'; %s; fi; `+
			`echo broken; until test -e '%[1]s'; do sleep 0.2; done; exit 7`, spoke, forever)) + "roles: {worker: {replicas: 2}}")
		record := s.AwaitEnd(id, api.Failed, api.ReasonExitCode)
		expect.Equal(t, "log tail", record.LogTail, "[worker-1] broken\n")
		expect.Equal(t, "workers", record.Roles["worker"], api.Counts{Failed: 1})
	})
}

func TestAStopAddsNoFailedTasks(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		a := s.attempt(t, script(`[ "$CHUTE_TASK_INDEX" != 0 ] || exit 7; `+forever)+"array: {count: 4, parallelism: 2}")
		a.launch()
		harness.Eventually(t, func() error {
			seen, err := a.Observe(t.Context(), a.run)
			if err == nil && seen.Counts[""] != (api.Counts{Active: 2, Failed: 1}) {
				err = fmt.Errorf("the tasks are %s", seen.Counts[""])
			}
			return err
		})
		expect.NoError(t, a.Stop(t.Context(), a.run))
		seen := a.await(job.PhaseEnded)
		expect.Equal(t, "counts", seen.Counts[""], api.Counts{Failed: 1})
		expect.Equal(t, "failed tasks", seen.Failed, "0")
	})
}
