package job

import (
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// ItemsVariable is the input in which a job that runs once finds its pipeline's items.
const ItemsVariable = "CHUTE_ITEMS"

// Gather is what a job that runs once for all items must do before it starts:
// wait for every job of some steps, and have their results written to a file.
type Gather struct {
	// Plan is its pipeline's.
	Plan  Object   `json:"plan"`
	Needs []string `json:"needs,omitempty"`
}

// NeedsGathering reports whether the next decision needs the jobs of other steps read.
func (r *Record) NeedsGathering() bool {
	return r.Gather != nil && r.State == api.Queued && !r.CancelRequested
}

// gathering comes before all else that a job which runs once waits for.
func (d *decider) gathering() Action {
	facts := d.facts.Pipeline
	switch {
	case facts.Unfinished != "":
		message := "waiting for every job of " + strings.Join(d.Gather.Needs, " and ") + " to succeed"
		d.enter(api.Queued, api.ReasonDependencies, message, d.now)
		return d.awaitUnfinished(facts.Unfinished)
	case facts.Unmet.Reason != "":
		return d.finish(facts.Unmet)
	case facts.Trouble != nil:
		outcome, isFinal := d.retryLater(facts.Trouble)
		if isFinal {
			return d.finish(outcome)
		}
		return ActionWait
	}
	d.Gather, d.Awaits, d.Deadline = nil, nil, time.Time{}
	return ActionDecideAgain
}

// AwaitSiblings returns a new job as it would be once it had read its dependencies. That holds
// only if they are stored in the same commit, so that none can end before this job is there to be woken.
func AwaitSiblings(record Record, now time.Time) Record {
	d := decider{Record: record.clone(), before: &record, now: now}
	d.awaitFirst()
	d.Acyclic = true
	d.awaitWake()
	return d.Record
}

// IsCause reports whether a pipeline's job has ended badly, other than because a job that it needs did.
func (r *Record) IsCause() bool {
	switch r.State {
	case api.Failed, api.Rejected:
		return r.Reason != api.ReasonDependencyFailed
	case api.Cancelled:
		return r.CancelRequested
	default:
		return false
	}
}

// StepClass is the count of a step in which a job is.
type StepClass string

// The classes.
const (
	StepWaiting   StepClass = "waiting"
	StepActive    StepClass = "active"
	StepSucceeded StepClass = "succeeded"
	StepFailed    StepClass = "failed"
	StepCancelled StepClass = "cancelled"
)

// StepClass says in which count of its step the job is. A job in a pack is active, since it shows no start.
func (r *Record) StepClass() StepClass {
	switch r.State {
	case api.Succeeded:
		return StepSucceeded
	case api.Failed, api.Rejected:
		return StepFailed
	case api.Cancelled:
		return StepCancelled
	case api.Running, api.Stopping:
		return StepActive
	}
	if r.InPack() != "" {
		return StepActive
	}
	return StepWaiting
}

// AddTo returns a step's counts with n more jobs of the class.
func (class StepClass) AddTo(counts api.StepCounts, n int) api.StepCounts {
	switch class {
	case StepActive:
		counts.Active += n
	case StepSucceeded:
		counts.Succeeded += n
	case StepFailed:
		counts.Failed += n
	case StepCancelled:
		counts.Cancelled += n
	}
	return counts
}
