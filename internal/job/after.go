package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// ArrivalPatience is how long a job waits for a dependency's request to arrive.
const ArrivalPatience = time.Hour

// Dependencies is what the store says about the jobs that one waits for.
type Dependencies struct {
	// Found has those that are recorded, by id.
	Found map[string]Record
	// AllArrived is set if those that Found lacks are recorded too. They have then not ended.
	AllArrived bool
	// Cycle, unless empty, lists jobs that each wait for the next, from the job itself and back to it.
	Cycle []string
}

func (d Dependencies) isAbsent(id string) bool { return !d.AllArrived && d.Found[id].State == "" }

// CompareAwaited orders ids by their hashes. A job is woken only by the success of the first
// that it awaits, and in this order that is the last to end after about log n wake-ups.
func CompareAwaited(a, b string) int {
	hash := func(id string) string { return id[strings.LastIndexByte(id, '-'):] }
	return cmp.Or(cmp.Compare(hash(a), hash(b)), cmp.Compare(a, b))
}

// NeedsDependencies reports whether the next decision needs the awaited jobs read.
func (r *Record) NeedsDependencies() bool {
	return r.State == api.Queued && r.Reason == api.ReasonDependencies && len(r.Awaits) > 0 && !r.CancelRequested &&
		r.Gather == nil
}

// AwaitsArrivals reports whether some awaited job is not yet known to be recorded.
func (r *Record) AwaitsArrivals() bool { return !r.Acyclic || !r.Deadline.IsZero() }

// ArrivalsOverdue reports whether an awaited job that is not recorded would fail this one.
func (r *Record) ArrivalsOverdue(now time.Time) bool {
	return r.AwaitsArrivals() && now.Sub(r.CreatedAt) >= ArrivalPatience
}

// awaiting stores the list of awaited jobs before it reads their records. So either
// this job sees that a dependency has ended, or that dependency finds this job and wakes it.
func (d *decider) awaiting() Action {
	if !d.NeedsDependencies() {
		return d.awaitFirst()
	}
	dependencies := d.facts.Dependencies
	if fault := d.dependencyFault(); fault.Reason != "" {
		return d.finish(fault)
	}
	first := d.Awaits[0]
	hasSucceeded := func(id string) bool { return dependencies.Found[id].State == api.Succeeded }
	d.Awaits = slices.DeleteFunc(slices.Clone(d.Awaits), hasSucceeded)
	d.Acyclic, d.Deadline = true, time.Time{}
	if slices.ContainsFunc(d.Awaits, dependencies.isAbsent) {
		d.Deadline = d.CreatedAt.Add(ArrivalPatience)
	}
	switch {
	case len(d.Awaits) == 0:
		d.Awaits = nil
		return ActionDecideAgain
	case d.Awaits[0] != first:
		return d.awaitFirst()
	}
	return d.awaitWake()
}

// awaitWake leaves it to the awaited job to wake this one. The timer is for a message that is lost.
func (d *decider) awaitWake() Action {
	if d.DueAt.Sub(d.now) <= handoff {
		d.DueAt = time.Time{}
	}
	return d.wait(d.now.Add(safetyGap(d.now.Sub(d.CreatedAt))))
}

func (d *decider) awaitFirst() Action {
	message := "waiting for " + d.Awaits[0] + " to succeed"
	if n := len(d.Spec.After); n > 1 && d.Pipeline == "" {
		message += fmt.Sprintf(", one of the %d jobs in `after`", n)
	}
	d.enter(api.Queued, api.ReasonDependencies, message, d.now)
	d.DueAt = d.now.Add(handoff)
	return ActionReadAgain
}

// dependencyFault returns the outcome of a job that can never start. A cancel spreads through a pipeline as a cancel.
func (d *decider) dependencyFault() api.Outcome {
	fault := api.Outcome{Reason: api.ReasonDependencyFailed}
	if cycle := d.facts.Dependencies.Cycle; len(cycle) > 0 {
		fault.Message = "these jobs wait for each other, so none can start: " + strings.Join(cycle, " after ")
		return fault
	}
	for _, id := range d.Awaits {
		switch dependency := d.facts.Dependencies.Found[id]; {
		case dependency.State.Terminal() && dependency.State != api.Succeeded:
			fault.Message = fmt.Sprintf("it was to run after %s, which ended as %s (%s)", id, dependency.State, dependency.Reason)
			if d.Pipeline != "" && dependency.State == api.Cancelled {
				fault.Reason = api.ReasonCancelled
			}
			return fault
		case d.facts.Dependencies.isAbsent(id) && d.facts.ReadAt.Sub(d.CreatedAt) >= ArrivalPatience:
			patience := FormatDuration(ArrivalPatience)
			fault.Message = fmt.Sprintf("it was to run after %s, but no job with that id arrived within %s", id, patience)
			return fault
		}
	}
	return api.Outcome{}
}

// DescribeAwaited says what a job still waits for, given the awaited jobs that are recorded.
func (r *Record) DescribeAwaited(found map[string]Record) string {
	const mostNamed = 3
	var left []string
	for _, id := range r.Awaits {
		if state := found[id].State; state != api.Succeeded {
			left = append(left, id+" ("+cmp.Or(string(state), "not arrived")+")")
		}
	}
	switch {
	case len(left) == 0:
		return r.Message
	case len(left) > mostNamed:
		return fmt.Sprintf("waiting for %s and %d more to succeed", strings.Join(left[:mostNamed], ", "), len(left)-mostNamed)
	}
	return "waiting for " + strings.Join(left, ", ") + " to succeed"
}
