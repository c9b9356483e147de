package job

import (
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func TestTheDecisiveFailureDoesNotDependOnTheOrderOfTasks(t *testing.T) {
	t.Parallel()
	preempted := api.Outcome{Reason: api.ReasonPreempted}
	for name, tc := range map[string]struct {
		exitCodes []int
		// The first outcome decides.
		outcomes []api.Outcome
	}{
		"a code that is not retried": {[]int{75}, []api.Outcome{Exited(1), Exited(75), OutOfMemory(1), preempted}},
		"a code that is":             {[]int{75}, []api.Outcome{Exited(75), OutOfMemory(1), preempted}},
		"a timeout":                  {[]int{75}, []api.Outcome{TimedOut(time.Hour), Exited(75)}},
		"two alike":                  {nil, []api.Outcome{Exited(2), Exited(1)}},
	} {
		run := Run{Spec: &Spec{Array: new(Array), Retry: Retry{ExitCodes: tc.exitCodes}}}
		for shift := range tc.outcomes {
			var failures []TaskFailure
			for position, outcome := range slices.Concat(tc.outcomes[shift:], tc.outcomes[:shift]) {
				failures = append(failures, TaskFailure{Position: position, Outcome: outcome})
			}
			if got := run.DecisiveFailure(failures); got.Outcome != tc.outcomes[0] {
				t.Errorf("%s, shifted by %d: %q decides, want %q", name, shift, got.Message, tc.outcomes[0].Message)
			}
		}
	}
}

func TestTheReplicaThatFailedFirstDecides(t *testing.T) {
	t.Parallel()
	at := time.Unix(100, 0)
	got := Run{Spec: new(Spec)}.DecisiveFailure([]TaskFailure{
		{Position: -1, Outcome: Exited(1)},
		{Position: 0, Outcome: Exited(9), At: at.Add(time.Second)},
		{Position: 1, Outcome: Exited(7), At: at},
	})
	if got.Position != 1 {
		t.Errorf("replica %d decides, want 1", got.Position)
	}
}

func TestWhichExitsMeanOutOfMemory(t *testing.T) {
	t.Parallel()
	growing := []Target{{Shapes: []Shape{{}, {Variant: api.Variant{MemoryStep: 1}}}}}
	for name, tc := range map[string]struct {
		spec      Spec
		code      int
		oomKilled bool
		want      api.Reason
	}{
		"SIGKILL":                        {code: 137, want: api.ReasonOutOfMemory},
		"SIGKILL through Python":         {code: 247, want: api.ReasonOutOfMemory},
		"SIGTERM":                        {code: 143, want: api.ReasonExitCode},
		"any code after the kernel kill": {code: 1, oomKilled: true, want: api.ReasonOutOfMemory},
		"the request's own code":         {spec: Spec{Retry: Retry{MemoryExitCodes: []int{3}}}, code: 3, want: api.ReasonOutOfMemory},
		"a usual code beside it":         {spec: Spec{Retry: Retry{MemoryExitCodes: []int{3}}}, code: 137, want: api.ReasonOutOfMemory},
		"a code to retry as it is":       {spec: Spec{Retry: Retry{ExitCodes: []int{247}}}, code: 247, want: api.ReasonExitCode},
		"a code to retry with more": {
			spec: Spec{Retry: Retry{ExitCodes: []int{137}}, Targets: growing}, code: 137, want: api.ReasonOutOfMemory,
		},
	} {
		got := Run{Spec: &tc.spec, Machines: []Machine{{}}}.Exit(0, tc.code, tc.oomKilled)
		if got.Reason != tc.want || *got.ExitCode != tc.code {
			t.Errorf("%s: got %s with the code %d, want %s with %d", name, got.Reason, *got.ExitCode, tc.want, tc.code)
		}
	}
}

func TestTheBlamedTaskIsFoundAgain(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		run            Run
		role, position int
		found          bool
	}{
		"a retried array":  {Run{Spec: &Spec{Roles: []Role{{}}, Array: new(Array)}, Indexes: "3,10-12"}, 0, 2, true},
		"a role's replica": {Run{Spec: &Spec{Roles: []Role{{Name: "a"}, {Name: "a-1"}}}}, 1, 4, true},
		"a slice's host":   {Run{Spec: &Spec{Roles: []Role{{Replicas: 4}}}}, 0, 3, true},
		"an unknown task":  {Run{Spec: &Spec{Roles: []Role{{}}, Array: new(Array)}, Indexes: "0-3"}, 0, -1, false},
		"a single task":    {Run{Spec: &Spec{Roles: []Role{{}}}}, 0, 0, false},
	} {
		tc.run.Attempt.Outcome = tc.run.AttemptOutcome(TaskFailure{Role: tc.role, Position: tc.position, Outcome: Exited(7)}, 1)
		role, position, found := tc.run.DecisiveTask()
		if found != tc.found || found && (role != tc.role || position != tc.position) {
			t.Errorf("%s: got role %d, position %d, found %t", name, role, position, found)
		}
	}
}
