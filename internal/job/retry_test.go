package job

import (
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func TestRetryPlanning(t *testing.T) {
	first, second := api.Placement{Target: "first"}, api.Placement{Target: "second"}
	onDemand, larger := api.Variant{OnDemand: true}, api.Variant{MemoryStep: 1}
	fault, full := api.Outcome{Reason: api.ReasonInfrastructure}, api.Outcome{Reason: api.ReasonNoCapacity}
	oom := OutOfMemory(1 << 30)
	times := func(n int, p api.Placement) []api.Placement { return slices.Repeat([]api.Placement{p}, n) }
	for _, c := range []struct {
		behavior string
		retry    Retry
		// extra is a variant that only the second target offers.
		extra api.Variant
		// outcomes has an entry for each attempt; the last stands for all later ones.
		outcomes []api.Outcome
		want     []api.Placement
	}{
		{"a failure is not retried unasked", Retry{Preemptions: 3}, api.Variant{}, []api.Outcome{Exited(1)}, times(1, first)},
		{"counts are further attempts", Retry{Failures: 2}, api.Variant{}, []api.Outcome{Exited(1)}, times(3, first)},
		{"only listed exit codes are retried", Retry{Failures: 5, ExitCodes: []int{75}}, api.Variant{}, []api.Outcome{Exited(75), Exited(1)}, times(2, first)},
		{"faults share the budget of preemptions", Retry{Preemptions: 2}, api.Variant{}, []api.Outcome{preempted, fault}, times(3, first)},
		{"a preemption does not spend a failure", Retry{Failures: 1, Preemptions: 1}, api.Variant{}, []api.Outcome{preempted, Exited(1)}, times(3, first)},
		{"on demand is tried once, last", Retry{Preemptions: 1}, onDemand, []api.Outcome{preempted}, []api.Placement{first, first, {Target: "second", Variant: onDemand}}},
		{"memory grows where it can", Retry{}, larger, []api.Outcome{oom}, []api.Placement{first, {Target: "second", Variant: larger}}},
		{"the same memory is not tried again", Retry{Failures: 3}, api.Variant{}, []api.Outcome{oom}, times(1, first)},
		{"each target is tried once for capacity", Retry{}, api.Variant{}, []api.Outcome{full}, []api.Placement{first, second}},
		{"a retry stays on the target that had room", Retry{Preemptions: 1}, api.Variant{}, []api.Outcome{full, preempted}, []api.Placement{first, second, second}},
		{"a timeout is final", Retry{Failures: 3, Preemptions: 3}, api.Variant{}, []api.Outcome{TimedOut(time.Hour)}, times(1, first)},
		{"no budget passes the bound on attempts", Retry{Preemptions: 1000}, api.Variant{}, []api.Outcome{preempted}, times(MaxAttempts, first)},
	} {
		t.Run(c.behavior, func(t *testing.T) {
			spec := testSpec()
			spec.Retry = c.retry
			spec.Targets[1].Shapes = append(spec.Targets[1].Shapes, testShape(c.extra))
			var got []api.Placement
			l := launched(spec)
			for !l.State.Terminal() && len(got) <= MaxAttempts {
				outcome := c.outcomes[min(len(got), len(c.outcomes)-1)]
				got = append(got, l.Current().Placement)
				l = l.given(seeingEnd(outcome))
				if l.State == api.Restarting {
					l = l.at(l.Deadline).given(Facts{})
				}
			}
			requireEqual(t, c.want, got)
			l.require(t, standing{api.Failed, c.outcomes[len(c.outcomes)-1].Reason, len(c.want), ActionFinalize})
		})
	}
}

func TestThePauseAfterAFailureDoublesUpToTenMinutes(t *testing.T) {
	spec := testSpec()
	spec.Retry.Failures = 10
	l := launched(spec)
	for _, seconds := range []time.Duration{10, 20, 40, 80, 160, 320, 600, 600} {
		l = l.given(seeingEnd(Exited(1)))
		longest, pause := seconds*time.Second, l.Deadline.Sub(l.now)
		if pause > longest || pause < longest*3/4 {
			t.Fatalf("the pause after attempt %d is %s, want up to a quarter less than %s", len(l.Attempts), pause, longest)
		}
		requireEqual(t, api.Restarting, l.after(pause-time.Second).given(Facts{}).State)
		l = l.at(l.Deadline).given(Facts{})
	}
}
