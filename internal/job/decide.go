package job

import (
	"reflect"
	"time"

	"github.com/chutejobs/chute/api"
)

// Action is what to do once a decision's record is stored.
type Action string

// The actions. Each is safe to repeat.
const (
	// ActionWait means nothing, until a hint comes or the record is due.
	ActionWait Action = "Wait"
	// ActionDecideAgain means that the new state needs other facts. The record
	// need not be stored in between.
	ActionDecideAgain Action = "DecideAgain"
	// ActionReadAgain means the same, but only once the record is stored.
	ActionReadAgain Action = "ReadAgain"
	// ActionLaunch means creating the current attempt, no later than Launch.By.
	ActionLaunch Action = "Launch"
	// ActionStop means stopping the current attempt.
	ActionStop Action = "Stop"
	// ActionFinalize means doing what is in the record's outbox.
	ActionFinalize Action = "Finalize"
	// ActionRereadLog means reading the end of the last attempt's log again.
	ActionRereadLog Action = "RereadLog"
	// ActionHandOn means having another worker reconcile the job at once.
	ActionHandOn Action = "HandOn"
	// ActionExpand means making some more of a pipeline's jobs.
	ActionExpand Action = "Expand"
	// ActionCancelJobs means cancelling the jobs in PipelineFacts.Uncancelled.
	ActionCancelJobs Action = "CancelJobs"
)

// Decision is a job's next record, and what to do after storing it.
type Decision struct {
	Record Record
	Action Action
}

// Decide takes a job one step further. It changes nothing that it is given.
func Decide(record Record, facts Facts, now time.Time) Decision {
	d := decider{Record: record.clone(), before: &record, facts: facts, now: now}
	action := d.decide()
	return Decision{Record: d.Record, Action: action}
}

// Equal reports whether two records have the same content, so that storing one
// over the other would be a wasted write.
func (r *Record) Equal(other *Record) bool { return reflect.DeepEqual(r, other) }

// decider builds the next record from the previous one, the facts and the time.
type decider struct {
	Record
	before *Record
	facts  Facts
	now    time.Time
	// packSize counts the jobs in the pack in which a member's attempt ends.
	packSize int
}

func (d *decider) decide() Action {
	if d.InPack() != "" {
		return d.packed()
	}
	if d.IsPipeline() && (d.State == api.Running || d.State == api.Stopping) {
		return d.pipeline()
	}
	switch d.State {
	case api.Queued:
		return d.queued()
	case api.Submitting:
		return d.submitting()
	case api.Pending, api.Running:
		return d.active()
	case api.Stopping:
		return d.stopping()
	case api.Restarting:
		return d.restarting()
	default:
		return d.ended()
	}
}

func (d *decider) queued() Action {
	switch {
	case d.CancelRequested:
		return d.finish(cancelled)
	case d.facts.Hold.isOfTrigger():
		return d.hold()
	case d.Gather != nil:
		return d.gathering()
	case len(d.Awaits) > 0:
		return d.awaiting()
	case d.facts.Hold.Holds():
		return d.hold()
	case d.IsPipeline():
		return d.beginPipeline()
	case d.IsMember():
		return d.awaitPack()
	}
	if _, mayOverflow := d.Overflow(); d.facts.Limited || mayOverflow {
		return d.joinLine()
	}
	d.beginAttempt(nil, d.now)
	return ActionDecideAgain
}

func (d *decider) restarting() Action {
	if !d.CancelRequested && d.now.Before(d.Deadline) {
		return d.wait(d.Deadline)
	}
	return d.queued()
}

// ended gives the worker that ended the job 10 s to publish before another retries.
func (d *decider) ended() Action {
	switch {
	case !d.Version.IsZero() && d.now.Before(d.DueAt):
		return ActionWait
	case d.Outbox != Outbox{}:
		return ActionFinalize
	case d.needsLogTailAgain():
		return ActionRereadLog
	default:
		return ActionWait
	}
}

// wait asks for a reconcile by the given time, or by the deadline if that is sooner.
// A timer that is already set and early enough stays, which saves the write.
func (d *decider) wait(until time.Time) Action {
	if d.Deadline.After(d.now) && d.Deadline.Before(until) {
		until = d.Deadline
	}
	if d.State != d.before.State || !d.now.Before(d.DueAt) || until.Before(d.DueAt) {
		d.DueAt = until
	}
	return ActionWait
}

// afterTrouble is when to try again something that has been failing since the given time.
func (d *decider) afterTrouble(since time.Time) time.Time {
	return d.now.Add(spread(d.ID, troubleGap(d.now.Sub(since))))
}

func (d *decider) overdue() bool { return !d.Deadline.IsZero() && !d.now.Before(d.Deadline) }

var cancelled = api.Outcome{Reason: api.ReasonCancelled, Message: "cancelled on request"}
