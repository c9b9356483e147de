package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

type promise string

const (
	nothingLost     promise = "nothing is lost"
	nothingDoubled  promise = "nothing is doubled"
	endIsFinal      promise = "an end is final"
	endIsAnnounced  promise = "every end is announced"
	nothingLeft     promise = "nothing is left running"
	waitHasReason   promise = "every wait has a reason"
	limitsHold      promise = "a queue never admits past its limit"
	orderIsKept     promise = "a job starts after its dependencies"
	successIsTrue   promise = "Succeeded means that every task exited 0 and every declared output was written by this job"
	pauseHolds      promise = "a paused job does not start"
	statesInOrder   promise = "states follow the diagram"
	recordIsTrue    promise = "the record says what happened"
	cancelIsHeeded  promise = "a cancel is heeded"
	everythingRests promise = "everything comes to rest"
)

type violation struct {
	promise promise
	detail  string
}

func (w *world) violate(p promise, format string, args ...any) {
	v := violation{p, fmt.Sprintf(format, args...)}
	w.violations = append(w.violations, v)
	w.note("BROKEN: " + string(p) + ": " + v.detail)
}

// afterLaunch has Cancelled because an attempt that is already over passes
// through Stopping or Restarting in no time.
var afterLaunch = []api.State{api.Succeeded, api.Failed, api.Restarting, api.Stopping, api.Cancelled}

var leadsTo = map[api.State][]api.State{
	"":             {api.Queued, api.Rejected},
	api.Queued:     {api.Submitting, api.Failed, api.Cancelled},
	api.Submitting: append([]api.State{api.Pending, api.Running}, afterLaunch...),
	api.Pending:    append([]api.State{api.Running}, afterLaunch...),
	api.Running:    afterLaunch,
	api.Stopping:   {api.Cancelled, api.Failed, api.Succeeded, api.Restarting},
	api.Restarting: {api.Queued, api.Submitting, api.Cancelled},
}

var pipelineLeadsTo = map[api.State][]api.State{
	"":           {api.Queued},
	api.Queued:   {api.Running, api.Failed, api.Cancelled},
	api.Running:  {api.Stopping, api.Succeeded, api.Failed},
	api.Stopping: {api.Succeeded, api.Failed, api.Cancelled},
}

// checkWrite sees every write. before is empty for a new record.
func (w *world) checkWrite(before, after *job.Record) {
	if w.replacesRejection(before, after) {
		before = &job.Record{CancelRequested: before.CancelRequested}
	}
	if before.State.Terminal() &&
		(job.Encode(before.Summary) != job.Encode(after.Summary) || !after.IsPack() && !sameEvent(before.Event, after.Event)) {
		w.violate(endIsFinal, "%s changed from %s/%s to %s/%s", after.ID, before.State, before.Reason, after.State, after.Reason)
	}
	if before.CancelRequested && !after.CancelRequested {
		w.violate(cancelIsHeeded, "%s forgot its cancel", after.ID)
	}
	if after.IsPlaceholder() && before.IsPlaceholder() {
		return
	}
	w.checkTransitions(before, after)
	w.checkWait(after)
	w.checkOrderKept(after)
	w.checkPause(before, after)
	w.checkIncident(before, after)
	w.checkPackWrite(before, after)
	w.checkPipelineWrite(before, after)
	if after.State == api.Succeeded && before.State != api.Succeeded {
		w.checkSuccess(after)
	}
	if len(after.Attempts) > len(before.Attempts) && !after.IsPack() && w.wasCancelled(after) {
		w.violate(cancelIsHeeded, "%s began an attempt after its cancel was acknowledged", after.ID)
	}
	if after.State.Terminal() && after.Reason != api.ReasonLost {
		for _, o := range w.backend.objects {
			if o.JobID == after.ID && !o.Phase.Gone() {
				w.violate(nothingLeft, "%s is %s while its job is %s", o, o.Phase, after.State)
			}
		}
	}
}

// checkTransitions follows the history, which has the states passed within one write.
func (w *world) checkTransitions(before, after *job.Record) {
	added := after.History
	if n := len(before.History); n > 0 {
		i := slices.Index(added, before.History[n-1])
		if i < 0 {
			w.violate(statesInOrder, "%s lost the history of being %s", after.ID, before.State)
			return
		}
		added = added[i+1:]
	}
	state, diagram := before.State, leadsTo
	if after.IsPipeline() {
		diagram = pipelineLeadsTo
	}
	for _, next := range added {
		if next.State != state && !slices.Contains(diagram[state], next.State) {
			w.violate(statesInOrder, "%s went from %q to %s", after.ID, state, next.State)
		}
		state = next.State
	}
	if state != after.State {
		w.violate(statesInOrder, "%s is %s, but its history ends in %s", after.ID, after.State, state)
	}
}

func (w *world) checkWait(r *job.Record) {
	unfinished := !r.State.Terminal() || r.Outbox != job.Outbox{}
	switch {
	case r.Reason == "" || r.Message == "":
		w.violate(waitHasReason, "%s is %s with reason %q and message %q", r.ID, r.State, r.Reason, r.Message)
	case r.InPack() != "" && r.State == api.Pending:
		// Its pack has the timer and the deadline.
	case unfinished && r.DueAt.IsZero() && !r.InLine() && !r.IsHeld() && !r.AwaitsPack():
		w.violate(waitHasReason, "%s is %s and never due", r.ID, r.State)
	case r.IsPipeline() && !r.State.Terminal() && r.Reason != api.ReasonStorageUnavailable:
		// Its jobs have the deadlines.
	case !r.State.Terminal() && r.State != api.Queued && r.Deadline.IsZero():
		w.violate(waitHasReason, "%s is %s without a deadline", r.ID, r.State)
	case unfinished && !r.ExpireAt.IsZero():
		w.violate(nothingLost, "%s may expire with work left to do", r.ID)
	}
}

func (w *world) checkCreate(created *object) {
	switch attempts := w.store.peek(created.JobID).Attempts; {
	case len(attempts) < created.Attempt || attempts[created.Attempt-1].BackendName != created.name:
		w.violate(nothingDoubled, "%s was launched without being recorded", created)
	case !attempts[created.Attempt-1].FinishedAt.IsZero():
		w.violate(nothingLeft, "%s was launched after it was recorded as stopped", created)
	}
	for _, other := range w.backend.objects {
		switch {
		case other.Hint == created.Hint:
			w.violate(nothingDoubled, "%s was launched twice", created)
		case other.JobID == created.JobID && !other.Phase.Gone():
			w.violate(nothingDoubled, "%s was launched while %s is %s", created, other, other.Phase)
		}
	}
}

func (w *world) checkAnnouncement(event job.Event) {
	id := event.Attributes["ce-subject"]
	state := w.store.peek(id).State
	if (!state.Terminal() || string(state) != event.Attributes["state"]) && !w.wasReplaced(event) {
		w.violate(endIsAnnounced, "%s was announced as %s while %q", id, event.Attributes["state"], state)
	}
	if first, found := w.announcer.first(event.Attributes["ce-id"]); found && !sameEvent(&first, &event) {
		w.violate(endIsAnnounced, "two events about %s differ", id)
	}
}

func sameEvent(a, b *job.Event) bool {
	return a != nil && b != nil && a.Data == b.Data && maps.Equal(a.Attributes, b.Attributes)
}

func (w *world) checkRequestAcknowledged(o *order, content string) {
	if len(w.recordsOf(o, content)) == 0 {
		w.violate(nothingLost, "the %s request of %s was acknowledged without a record", content, o.name)
	}
}

func (w *world) checkCancelAcknowledged(o *order) {
	if r := w.store.peek(o.idToCancel()); !r.CancelRequested && !r.State.Terminal() {
		w.violate(cancelIsHeeded, "the cancel of %s was acknowledged without a record", o.name)
	}
}
