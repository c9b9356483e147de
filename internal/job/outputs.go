package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
)

// NeedsOutputs reports whether, given what was seen, the next decision needs outputs checked.
// An array's tasks are checked after each attempt, since those that succeeded never run again.
func (r *Record) NeedsOutputs(seen *Observation) bool {
	if seen == nil || !seen.Phase.Gone() {
		return false
	}
	return r.outcome(seen).Reason == api.ReasonCompleted || seen.Done != "" && len(r.Spec.tasks()) > 0
}

// Finished returns the spec with only the outputs that the current attempt should have
// written: those of its tasks that exited with 0 and, if all did, the job's own.
func (r *Record) Finished(seen *Observation) *Spec {
	if r.outcome(seen).Reason == api.ReasonCompleted {
		return r.Remaining()
	}
	spec := *r.Spec.withOnly(r.Unfinished.At(seen.Done))
	spec.Outputs = nil
	return &spec
}

// stopped ends an attempt that is over, once the outputs of what succeeded in it are checked.
func (d *decider) stopped(outcome api.Outcome) Action {
	files := d.facts.Files
	if d.mustRecheck(outcome) {
		return d.awaitStorage(outcome)
	}
	if files.Error != "" && files.Missing == "" {
		d.Warn("the outputs could not be checked: " + files.Error)
	}
	if outcome.Reason == api.ReasonCompleted && files.Missing != "" {
		outcome = d.outputMissing(outcome)
	} else if files.Missing != "" {
		// The attempt's own failure decides what follows, so only a warning reports the missing output.
		d.Warn(fmt.Sprintf("in attempt %d, %s", len(d.Attempts), files.Missing))
	}
	d.Result = files.Result
	d.Warn(files.Warning)
	return d.endAttempt(outcome)
}

// mustRecheck reports whether a check that Cloud Storage did not answer is worth waiting for.
func (d *decider) mustRecheck(outcome api.Outcome) bool {
	files := d.facts.Files
	switch {
	case files.Error == "", d.isAwaitingStorage() && d.overdue():
		return false
	case outcome.Reason != api.ReasonCompleted:
		return !d.CancelRequested
	default:
		// One missing output fails the job, but an array must know each task that lacks one.
		return files.Missing == "" || d.Spec.Array != nil
	}
}

func (d *decider) isAwaitingStorage() bool {
	return d.State == api.Stopping && d.Reason == api.ReasonStorageUnavailable
}

func (d *decider) awaitStorage(outcome api.Outcome) Action {
	if !d.isAwaitingStorage() {
		d.Current().Outcome = clipped(outcome)
		d.Deadline = d.now.Add(storagePatience)
	}
	message := "finished, but the outputs cannot be checked yet: " + d.facts.Files.Error
	d.enter(api.Stopping, api.ReasonStorageUnavailable, message, d.now)
	return d.wait(d.afterTrouble(d.since()))
}

// outputMissing is the outcome of an attempt whose programs all exited with 0.
func (d *decider) outputMissing(outcome api.Outcome) api.Outcome {
	files := d.facts.Files
	outcome.Reason, outcome.Message = api.ReasonOutputMissing, files.Missing
	if files.Tasks == "" {
		return outcome
	}
	first := files.Tasks.List()[0]
	position, _ := slices.BinarySearch(d.Unfinished.List(), first)
	outcome.Message = strings.TrimPrefix(outcome.Message, taskPrefix(first))
	return d.Run(len(d.Attempts)).AttemptOutcome(TaskFailure{Position: position, Outcome: outcome}, files.Tasks.Len())
}
