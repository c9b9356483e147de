package job

import (
	"fmt"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// beginAttempt records the intent to run at r.Next, past the targets that are full.
func (r *Record) beginAttempt(full []string, now time.Time) {
	number := len(r.Attempts) + 1
	r.Attempts = append(r.Attempts, api.Attempt{
		Number: number, Placement: r.Next, BackendName: backendName(r.ID, r.Nonce, number), SubmittedAt: now,
	})
	r.describeAttempt()
	r.Deadline, r.DueAt = now.Add(r.Spec.startDeadline(r.Next)), now.Add(handoff)
	message := fmt.Sprintf("sending attempt %d to %s", number, r.Next.Target)
	if len(full) > 0 {
		message += ", as there is no room on " + strings.Join(full, " or ")
	}
	r.enter(api.Submitting, api.ReasonLaunching, message, now)
	r.Next, r.Launch = api.Placement{}, Launch{}
}

func (d *decider) submitting() Action {
	seen, refusal := d.facts.Seen, d.facts.Refusal
	switch {
	case d.Launch.Calls == 0:
		return d.firstLaunch()
	case seen != nil && seen.whole():
		return d.active()
	case refusal != nil:
		outcome := api.Outcome{Reason: refusal.Reason, Message: d.Current().Target + " refused the job: " + refusal.Message}
		// An earlier call, or a part of this one, may have created something.
		if d.Launch.Calls > 1 || refusal.Partial {
			return d.stop(outcome)
		}
		return d.endAttempt(outcome)
	case d.CancelRequested:
		return d.stop(cancelled)
	case d.overdue():
		return d.stop(d.missedStart())
	case seen == nil:
		d.enter(api.Submitting, api.ReasonBackendUnavailable,
			fmt.Sprintf("%s has not taken the job yet: %s", d.Current().Target, d.facts.BackendError), d.now)
		d.Launch.RepeatAt = d.afterTrouble(d.Current().SubmittedAt)
		return d.wait(d.Launch.RepeatAt)
	case d.now.Before(d.Launch.RepeatAt):
		return d.wait(d.Launch.RepeatAt)
	default:
		return d.launch()
	}
}

// firstLaunch is the last point at which the attempt can end without asking the backend.
func (d *decider) firstLaunch() Action {
	files := d.facts.Files
	switch {
	case d.CancelRequested:
		return d.endAttempt(cancelled)
	case files.Missing != "":
		return d.endAttempt(api.Outcome{Reason: api.ReasonInputMissing, Message: files.Missing})
	case files.Error != "" && d.now.Sub(d.Current().SubmittedAt) < storagePatience && !d.overdue():
		d.enter(api.Submitting, api.ReasonStorageUnavailable, "the inputs cannot be checked yet: "+files.Error, d.now)
		return d.wait(d.afterTrouble(d.Current().SubmittedAt))
	case files.Error != "":
		d.Warn("the inputs could not be checked: " + files.Error)
	}
	return d.launch()
}

// launch stores the call's deadline before the call. Calls may overlap, since
// the backend takes the attempt's name only once.
func (d *decider) launch() Action {
	d.Launch.Calls++
	d.Launch.By, d.Launch.RepeatAt = d.now.Add(LaunchWindow), d.now.Add(handoff)
	d.DueAt = d.Launch.RepeatAt
	return ActionLaunch
}

// missedStart is the outcome of an attempt that is not running by its deadline.
func (d *decider) missedStart() api.Outcome {
	attempt := d.Current()
	outcome := api.Outcome{
		Reason: api.ReasonNoCapacity,
		Message: fmt.Sprintf("not running on %s within %s: %s",
			attempt.Target, FormatDuration(d.Spec.startDeadline(attempt.Placement)), d.Message),
	}
	if d.Reason == api.ReasonImagePull {
		outcome.Reason = api.ReasonImagePull
	}
	return outcome
}
