package job

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func dependent(after ...string) life {
	spec := testSpec()
	spec.After = after
	return accepted(spec).given(Facts{})
}

func knowing(states map[string]api.State) Facts {
	found := map[string]Record{}
	for id, state := range states {
		found[id] = Record{Job: api.Job{Summary: api.Summary{ID: id, State: state}}}
	}
	return Facts{Dependencies: Dependencies{Found: found}}
}

func TestDependencies(t *testing.T) {
	const a, b = "z-0000000000000001", "a-0000000000000002"
	waits := standing{api.Queued, api.ReasonDependencies, 0, ActionWait}
	fails := standing{api.Failed, api.ReasonDependencyFailed, 0, ActionFinalize}
	stored := standing{api.Queued, api.ReasonDependencies, 0, ActionReadAgain}

	t.Run("the wait is stored before the dependencies are read", func(t *testing.T) { dependent(a).require(t, stored) })
	t.Run("and again when another job is to end it", func(t *testing.T) {
		dependent(a, b).given(knowing(map[string]api.State{a: api.Succeeded, b: api.Running})).require(t, stored)
	})
	t.Run("a dependency may run for as long as it likes", func(t *testing.T) {
		l := dependent(a).after(48 * time.Hour).given(knowing(map[string]api.State{a: api.Running}))
		l.require(t, waits)
		requireEqual(t, time.Time{}, l.Deadline)
	})
	t.Run("one that is absent has an hour", func(t *testing.T) {
		l := dependent(a).after(59 * time.Minute).given(Facts{})
		l.require(t, waits)
		requireEqual(t, start.Add(time.Hour), l.DueAt)
		l.whenDue().given(Facts{}).require(t, fails)
	})
	t.Run("a success is remembered after its record has expired", func(t *testing.T) {
		l := dependent(a, b).given(knowing(map[string]api.State{a: api.Running, b: api.Succeeded})).after(2 * DefaultRetention)
		l.given(knowing(map[string]api.State{a: api.Succeeded})).
			require(t, standing{api.Submitting, api.ReasonLaunching, 1, ActionLaunch})
	})
	for _, end := range []api.State{api.Failed, api.Cancelled, api.Rejected} {
		t.Run("one that ends as "+string(end)+" does not wait for the others", func(t *testing.T) {
			dependent(a, b).given(knowing(map[string]api.State{a: api.Running, b: end})).require(t, fails)
		})
	}
}

func TestAJobAfterAThousandOthersIsWokenOnlyAFewTimes(t *testing.T) {
	states, ids := map[string]api.State{}, make([]string, 1000)
	for i := range ids {
		ids[i] = api.JobID(fmt.Sprintf("step%04d", i), "key")
		states[ids[i]] = api.Running
	}
	l, wakeUps := dependent(ids...), 0
	for _, id := range ids {
		states[id] = api.Succeeded
		if l.Awaits[0] == id {
			l, wakeUps = l.given(knowing(states)), wakeUps+1
		}
	}
	requireEqual(t, api.Submitting, l.State)
	if wakeUps > 20 {
		t.Errorf("it was woken %d times", wakeUps)
	}
}

func TestAClaimCountsAllThatRunsAtOnce(t *testing.T) {
	gpu := Machine{Resources: Resources{MilliCPU: 4000, Memory: 8, Accelerator: Accelerator{Type: "l4", Count: 2}}}
	plain := Machine{Resources: Resources{MilliCPU: 500, Memory: 1}}
	array := Spec{Roles: []Role{{Replicas: 1}}, Array: &Array{Count: 100, Parallelism: 5}}
	requireEqual(t, Amounts{"jobs": 1, "cpu": 20000, "memory": 40, "l4": 10}, array.Claim([]Machine{gpu}, 100))
	requireEqual(t, Amounts{"jobs": 1, "cpu": 8000, "memory": 16, "l4": 4}, array.Claim([]Machine{gpu}, 2))
	roles := Spec{Roles: []Role{{Name: "worker", Replicas: 3}, {Name: "ps", Replicas: 2}}}
	requireEqual(t, Amounts{"jobs": 1, "cpu": 13000, "memory": 26, "l4": 6}, roles.Claim([]Machine{gpu, plain}, 0))
}

func TestALostAttemptHoldsItsCapacityUntilItIsSeenToHaveStopped(t *testing.T) {
	l := running(testSpec()).withCancel().given(seeing(PhaseRunning)).after(StopPatience).given(Facts{})
	if l.Reason != api.ReasonLost || !strings.Contains(l.Message, "keeps trying") {
		t.Fatalf("the job is %s: %s", l.Reason, l.Message)
	}
	requireEqual(t, StageReleasing, l.Stage())
	finalized := Finalize(l.Record, Outbox{}, l.now, DefaultRetention)
	requireEqual(t, "", finalized.Stage())
	requireEqual(t, true, finalized.MovesLine(&l.Record))
}
