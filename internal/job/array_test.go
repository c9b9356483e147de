package job

import (
	"fmt"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func arraySpec(count int) Spec {
	spec := testSpec()
	spec.Array = &Array{Count: count, Parallelism: count}
	for i := range count {
		output := api.Location{Bucket: "out", Name: fmt.Sprint(i)}
		spec.Array.Tasks = append(spec.Array.Tasks, Task{Outputs: map[string]api.Location{"OUT": output}})
	}
	return spec
}

func counting(counts api.Counts, wait Wait) Facts {
	return Facts{Seen: &Observation{Phase: PhaseRunning, Counts: map[string]api.Counts{"": counts}, Wait: wait}}
}

func arrayEnd(outcome api.Outcome, done, failed api.Indexes, files FileCheck) Facts {
	counts := map[string]api.Counts{"": {Succeeded: done.Len(), Failed: failed.Len()}}
	return Facts{
		Seen:  &Observation{Phase: PhaseEnded, Outcome: outcome, Counts: counts, Done: done, Failed: failed},
		Files: files,
	}
}

func TestATaskWithoutItsOutputHasFailed(t *testing.T) {
	lacking := FileCheck{Missing: "task-2: output OUT: gs://out/2 does not exist", Tasks: "2,4"}

	t.Run("it is counted, and is all that a retry runs", func(t *testing.T) {
		l := running(arraySpec(6)).given(arrayEnd(Exited(0), "", "", lacking))
		l.require(t, standing{api.Failed, api.ReasonOutputMissing, 1, ActionFinalize})
		requireEqual(t, "2 of 6 tasks failed; task-2: output OUT: gs://out/2 does not exist", l.Message)
		requireEqual(t, &api.Tasks{Count: 6, Counts: api.Counts{Succeeded: 4, Failed: 2}, FailedIndexes: "2,4"}, l.Tasks)
		requireEqual(t, "2,4", l.Unfinished)
	})
	t.Run("also beside a task that exits with an error", func(t *testing.T) {
		l := running(arraySpec(6)).given(arrayEnd(Exited(1), "1-5", "0", lacking))
		l.require(t, standing{api.Failed, api.ReasonExitCode, 1, ActionFinalize})
		requireEqual(t, &api.Tasks{Count: 6, Counts: api.Counts{Succeeded: 3, Failed: 3}, FailedIndexes: "0,2,4"}, l.Tasks)
		requireEqual(t, "0,2,4", l.Unfinished)
	})
	t.Run("a missing output of the whole array leaves every task to a retry", func(t *testing.T) {
		l := running(arraySpec(6)).given(arrayEnd(preempted, "0-4", "5", FileCheck{}))
		l = l.given(arrayEnd(Exited(0), "", "", FileCheck{Missing: "output ALL does not exist"}))
		l.require(t, standing{api.Failed, api.ReasonOutputMissing, 2, ActionFinalize})
		requireEqual(t, "", l.Unfinished)
	})
	t.Run("a task whose output cannot be seen is waited for, and then runs again", func(t *testing.T) {
		unseen := arrayEnd(preempted, "0-4", "5", FileCheck{Error: "503"})
		l := running(arraySpec(6)).given(unseen)
		l.require(t, standing{api.Stopping, api.ReasonStorageUnavailable, 1, ActionWait})
		requireEqual(t, "0-5", l.at(l.Deadline).given(unseen).Attempts[1].Indexes)
	})
	t.Run("but does not hold up a cancel", func(t *testing.T) {
		l := running(arraySpec(6)).withCancel().given(arrayEnd(cancelled, "0-4", "", FileCheck{Error: "503"}))
		l.require(t, standing{api.Cancelled, api.ReasonCancelled, 1, ActionFinalize})
		requireEqual(t, "0-5", l.Unfinished)
	})
}

func TestARunningArrayHasADeadlineForItsNextProgress(t *testing.T) {
	const whileATaskRuns = 4*time.Hour + 15*time.Minute
	oneRuns := counting(api.Counts{Active: 1}, Wait{})
	noneRuns := counting(api.Counts{Succeeded: 1}, Wait{api.ReasonUnschedulable, "no node has a GPU"})
	started := launched(arraySpec(3)).given(oneRuns)

	t.Run("each task that ends moves it", func(t *testing.T) {
		requireEqual(t, start.Add(whileATaskRuns), started.Deadline)
		l := started.at(started.Deadline).given(counting(api.Counts{Active: 1, Succeeded: 1}, Wait{}))
		l.require(t, standing{api.Running, api.ReasonStarted, 1, ActionWait})
		requireEqual(t, l.now.Add(whileATaskRuns), l.Deadline)
	})
	t.Run("tasks that cannot start say why, and move to the next target", func(t *testing.T) {
		l := started.after(time.Minute).given(noneRuns)
		l.require(t, standing{api.Running, api.ReasonUnschedulable, 1, ActionWait})
		l = l.after(15 * time.Minute).given(noneRuns)
		l.require(t, standing{api.Stopping, api.ReasonNoCapacity, 1, ActionStop})
		requireEqual(t, "no task has run on first for 15m: no node has a GPU", l.Message)
		next := l.given(arrayEnd(cancelled, "0", "", FileCheck{})).Attempts[1]
		requireEqual(t, "second 1-2", next.Target+" "+string(next.Indexes))
	})
	t.Run("a task that the backend never ends times out", func(t *testing.T) {
		started.after(whileATaskRuns).given(oneRuns).require(t, standing{api.Stopping, api.ReasonTimeout, 1, ActionStop})
	})
	t.Run("a backend that stays silent ends it as Lost", func(t *testing.T) {
		l := started.after(whileATaskRuns + StopPatience).given(Facts{BackendError: "403"})
		l.require(t, standing{api.Stopping, api.ReasonInfrastructure, 1, ActionStop})
		l.after(StopPatience).given(Facts{}).require(t, standing{api.Failed, api.ReasonLost, 1, ActionFinalize})
	})
	t.Run("a record that was stored without one gets it", func(t *testing.T) {
		l := started.after(time.Hour)
		l.Deadline = time.Time{}
		requireEqual(t, l.now.Add(whileATaskRuns), l.given(Facts{}).Deadline)
	})
}
