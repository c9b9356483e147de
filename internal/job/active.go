package job

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
)

// active follows an attempt that its backend has accepted.
func (d *decider) active() Action {
	seen := d.facts.Seen
	if seen != nil {
		d.note(seen)
	}
	switch {
	case seen == nil:
	case !seen.whole():
		return d.stop(api.Outcome{
			Reason:  api.ReasonLost,
			Message: fmt.Sprintf("%s was deleted from %s before it reported an end", d.Current().BackendName, d.Current().Target),
		})
	case seen.Phase == PhaseEnded:
		return d.stopped(seen.Outcome)
	case seen.Outcome.Reason != "":
		return d.stop(seen.Outcome)
	case seen.Phase == PhaseRunning:
		d.run()
	case d.State != api.Running:
		wait := cmp.Or(seen.Wait, Wait{Reason: api.ReasonScheduling, Message: "waiting for a machine on " + d.Current().Target})
		d.enter(api.Pending, wait.Reason, wait.Message, d.now)
	}
	if d.State == api.Running && d.Spec.Array != nil {
		d.followArray()
	}
	return d.enforceLimits()
}

// note copies what the backend knows about the current attempt into the record.
func (d *decider) note(seen *Observation) {
	attempt := d.Current()
	attempt.BackendUID = cmp.Or(attempt.BackendUID, seen.UID)
	if attempt.StartedAt.IsZero() && seen.Phase != PhasePending {
		attempt.StartedAt = seen.StartedAt
	}
	if d.StartedAt.IsZero() {
		d.StartedAt = attempt.StartedAt
	}
	d.NoteProgress(seen)
}

func (d *decider) run() {
	if d.State == api.Running {
		return
	}
	attempt := d.Current()
	if attempt.StartedAt.IsZero() {
		d.note(&Observation{StartedAt: d.now})
	}
	d.Deadline = attempt.StartedAt.Add(d.Spec.Timeout)
	d.enter(api.Running, api.ReasonStarted, "running on "+attempt.Target, d.now)
}

// enforceLimits stops an attempt that may not go on, and otherwise sets the time of the next reconcile.
func (d *decider) enforceLimits() Action {
	failingPull := d.State == api.Pending && d.Reason == api.ReasonImagePull
	switch {
	case d.CancelRequested:
		return d.stop(cancelled)
	case d.overdue() && d.State == api.Running && d.Spec.Array == nil:
		return d.stop(TimedOut(d.Spec.Timeout))
	case d.facts.Seen == nil:
		// The backend is unreachable and the job may be running well, so wait 15 more minutes.
		if d.overdue() && d.now.Sub(d.Deadline) >= StopPatience {
			return d.stop(d.missedDeadline())
		}
		return d.wait(d.afterTrouble(d.since()))
	case d.overdue():
		return d.stop(d.missedDeadline())
	case failingPull && d.now.Sub(d.since()) >= imagePullGrace:
		return d.stop(api.Outcome{Reason: api.ReasonImagePull, Message: d.Message})
	case failingPull:
		return d.wait(d.since().Add(imagePullGrace))
	case d.State == api.Running && d.Spec.Array == nil && d.ListKey() != "":
		// A resync sees all that can happen to this job. It does not see why one waits, or an array's progress.
		return d.wait(d.now.Add(spread(d.ID, resyncedGap)))
	default:
		return d.wait(d.now.Add(safetyGap(d.now.Sub(d.Current().SubmittedAt))))
	}
}

func (d *decider) missedDeadline() api.Outcome {
	if d.State == api.Running {
		return d.stalled()
	}
	return d.missedStart()
}

// stop records why the attempt ends before anything is done about it.
func (d *decider) stop(outcome api.Outcome) Action {
	d.Current().Outcome = clipped(outcome)
	d.Deadline = d.now.Add(StopPatience)
	d.enter(api.Stopping, outcome.Reason, outcome.Message, d.now)
	return d.stopping()
}

func (d *decider) stopping() Action {
	seen := d.facts.Seen
	if seen != nil {
		d.note(seen)
	}
	switch {
	case d.Launch.nothingSent():
		return d.endAttempt(d.Current().Outcome)
	case d.Stopped(seen, d.facts.ReadAt):
		return d.stopped(d.outcome(seen))
	case d.overdue():
		return d.finish(api.Outcome{
			Reason: api.ReasonLost,
			Message: fmt.Sprintf("%s did not confirm within %s that %s has stopped (%s); Chute keeps trying to stop it",
				d.Current().Target, FormatDuration(StopPatience), d.Current().BackendName, d.Current().Message),
		})
	}
	d.wait(d.afterTrouble(d.since()))
	if seen == nil || seen.Phase.Live() {
		return ActionStop
	}
	return ActionWait
}

// Stopped reports whether what was read, no earlier than readAt, proves that
// the current attempt is over. While an object is absent, a slow worker could
// still create it, until a margin after the deadline of its call.
func (r *Record) Stopped(seen *Observation, readAt time.Time) bool {
	return seen != nil && seen.Phase.Gone() && (seen.whole() || readAt.After(r.Launch.By.Add(LaunchMargin)))
}
