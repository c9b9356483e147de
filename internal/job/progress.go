package job

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
)

// followArray moves a running array's deadline forward whenever its tasks make progress.
// The request's timeout applies to each task, and the backend enforces that.
func (d *decider) followArray() {
	progressed := d.before.State != api.Running || d.Tasks.Counts != d.before.Tasks.Counts
	if progressed || d.Deadline.IsZero() {
		d.Deadline = d.now.Add(d.progressPatience())
	}
	seen := d.facts.Seen
	switch {
	case seen == nil:
	case d.Tasks.Active == 0 && seen.Wait.Reason != "" && seen.Wait.Reason != api.ReasonScheduling:
		d.enter(api.Running, seen.Wait.Reason, "no task runs: "+seen.Wait.Message, d.now)
	default:
		d.enter(api.Running, api.ReasonStarted, "running on "+d.Current().Target, d.now)
	}
}

// progressPatience is the longest that a healthy array's counts can stay as they are.
// The backend runs a task again after each preemption, and may do so between two reconciles.
func (d *decider) progressPatience() time.Duration {
	patience := d.Spec.startDeadline(d.Current().Placement)
	if d.Tasks.Active > 0 {
		patience += d.Spec.Timeout * time.Duration(1+d.Spec.Retry.Preemptions)
	}
	return patience
}

// stalled is the outcome of an array that has made no progress by its deadline.
func (d *decider) stalled() api.Outcome {
	target, patience := d.Current().Target, FormatDuration(d.progressPatience())
	switch seen := d.facts.Seen; {
	case seen == nil:
		return api.Outcome{
			Reason:  api.ReasonInfrastructure,
			Message: fmt.Sprintf("%s has reported no progress for %s: %s", target, patience, d.facts.BackendError),
		}
	case d.Tasks.Active > 0:
		return TimedOut(d.Spec.Timeout)
	default:
		why := cmp.Or(seen.Wait.Message, "the other tasks wait for a machine")
		return api.Outcome{
			Reason:  api.ReasonNoCapacity,
			Message: fmt.Sprintf("no task has run on %s for %s: %s", target, patience, why),
		}
	}
}
