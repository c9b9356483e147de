package job

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func TestATargetThatWasNeverReachedNeedsNoConfirmation(t *testing.T) {
	unreached := launched(testSpec())
	unreached.NoteUnsent(Call{Attempt: 1, Number: 1})
	unreached = unreached.given(Facts{BackendError: "no route to host"})

	t.Run("the next target is tried at the start deadline", func(t *testing.T) {
		l := unreached.after(15 * time.Minute).given(Facts{})
		l.require(t, standing{api.Submitting, api.ReasonLaunching, 2, ActionLaunch})
		requireEqual(t, "NoCapacity second", string(l.Attempts[0].Reason)+" "+l.Current().Target)
	})
	t.Run("a cancel ends the job at once", func(t *testing.T) {
		unreached.withCancel().given(Facts{}).require(t, standing{api.Cancelled, api.ReasonCancelled, 1, ActionFinalize})
	})
	t.Run("but not once a later call may have arrived", func(t *testing.T) {
		l := unreached.whenDue().given(seeing(PhaseAbsent))
		l.NoteUnsent(Call{Attempt: 1, Number: 1})
		l.after(15*time.Minute).given(Facts{}).require(t, standing{api.Stopping, api.ReasonNoCapacity, 1, ActionStop})
	})
}

func TestAbandoningFreesTheQueue(t *testing.T) {
	t.Run("a job that has ended keeps its event, and expires", func(t *testing.T) {
		lost := running(testSpec()).withCancel().given(seeing(PhaseRunning)).after(StopPatience).given(Facts{})
		before := Finalize(lost.Record, Outbox{CleanUp: true}, lost.now, DefaultRetention)
		after := Abandon(before, lost.now, DefaultRetention)
		requireEqual(t, true, after.MovesLine(&before))
		requireEqual(t, before.Summary, after.Summary)
		requireEqual(t, before.Event, after.Event)
		requireEqual(t, lost.now.Add(DefaultRetention), after.ExpireAt)
	})
	t.Run("one that has not ends as Lost, with its event in the outbox", func(t *testing.T) {
		after := Abandon(running(testSpec()).Record, start, DefaultRetention)
		requireEqual(t, api.ReasonLost, after.Reason)
		requireEqual(t, Outbox{Event: true, Dependents: true}, after.Outbox)
		requireEqual(t, "", after.Stage())
	})
}
