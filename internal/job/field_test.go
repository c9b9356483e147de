package job

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func TestACreateWhoseReplyWasLostIsAdopted(t *testing.T) {
	l := launched(testSpec()).given(Facts{BackendError: "502"}).whenDue().given(seeing(PhaseRunning))
	l.require(t, standing{api.Running, api.ReasonStarted, 1, ActionWait})
	requireEqual(t, 1, l.Launch.Calls)
}

func TestABurstOf429sUsesNoAttempt(t *testing.T) {
	l := launched(testSpec())
	for range 8 {
		l = l.given(Facts{BackendError: "429"})
		l.require(t, standing{api.Submitting, api.ReasonBackendUnavailable, 1, ActionWait})
		l = l.at(l.Launch.RepeatAt).given(seeing(PhaseAbsent))
		requireEqual(t, ActionLaunch, l.action)
	}
	l.given(seeing(PhaseRunning)).
		given(seeingEnd(Exited(0))).
		require(t, standing{api.Succeeded, api.ReasonCompleted, 1, ActionFinalize})
}

func TestWaitingDoesNotUseUpTheTimeout(t *testing.T) {
	spec := testSpec()
	spec.Targets = spec.Targets[:1]
	noQuota := Facts{Seen: &Observation{Phase: PhasePending, Wait: Wait{api.ReasonQuota, "no CPUs left"}}}
	l := launched(spec).given(noQuota).after(10 * spec.Timeout).given(noQuota)
	l.require(t, standing{api.Pending, api.ReasonQuota, 1, ActionWait})
	l = l.given(seeing(PhaseRunning)).after(spec.Timeout - time.Second).given(seeing(PhaseRunning))
	l.require(t, standing{api.Running, api.ReasonStarted, 1, ActionWait})
	l.after(time.Second).given(seeing(PhaseRunning)).require(t, standing{api.Stopping, api.ReasonTimeout, 1, ActionStop})
}

func TestACancelDuringARelaunchLeavesNothingRunning(t *testing.T) {
	spec := testSpec()
	spec.Retry.Failures = 1
	relaunching := running(spec).given(seeingEnd(preempted)).withCancel().given(seeing(PhaseAbsent))

	t.Run("with the preemption, no attempt follows", func(t *testing.T) {
		l := running(spec).withCancel().given(seeingEnd(preempted))
		l.require(t, standing{api.Cancelled, api.ReasonCancelled, 1, ActionFinalize})
	})
	t.Run("in the pause between attempts, it ends at once", func(t *testing.T) {
		l := running(spec).given(seeingEnd(Exited(1)))
		l.require(t, standing{api.Restarting, api.ReasonExitCode, 1, ActionWait})
		l.withCancel().given(Facts{}).require(t, standing{api.Cancelled, api.ReasonCancelled, 1, ActionFinalize})
	})
	t.Run("a create that lands late is stopped", func(t *testing.T) {
		relaunching.require(t, standing{api.Stopping, api.ReasonCancelled, 2, ActionWait})
		relaunching.after(LaunchMargin).
			given(seeing(PhasePending)).
			require(t, standing{api.Stopping, api.ReasonCancelled, 2, ActionStop})
	})
	t.Run("a create that never lands is waited out", func(t *testing.T) {
		l := relaunching.after(LaunchWindow + LaunchMargin).given(seeing(PhaseAbsent))
		l.require(t, standing{api.Stopping, api.ReasonCancelled, 2, ActionWait})
		l.whenDue().given(seeing(PhaseAbsent)).require(t, standing{api.Cancelled, api.ReasonCancelled, 2, ActionFinalize})
	})
}
