package sim

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// checkEnd compares what users sent with what the world holds once it is idle.
func (w *world) checkEnd() {
	if len(w.agenda) > 0 {
		w.violate(everythingRests, "still busy after %s", patience)
	}
	for _, o := range w.orders {
		w.checkOrder(o)
	}
	for _, r := range w.store.find(func(*job.Record) bool { return true }) {
		if !r.State.Terminal() || r.Outbox != (job.Outbox{}) || !r.DueAt.IsZero() || r.ExpireAt.IsZero() {
			w.violate(everythingRests, "%s is left %s/%s, owing %+v", r.ID, r.State, r.Reason, r.Outbox)
			continue
		}
		if !r.IsPack() {
			w.checkAnnounced(r)
		}
		w.checkTruth(r)
		w.checkTaskCounts(r)
		if r.IsPipeline() {
			w.checkPipelineAtRest(r)
		}
	}
	for _, r := range w.store.find(func(r *job.Record) bool { return r.Stage() != "" }) {
		w.violate(limitsHold, "%s still holds %v", r.ID, r.Claim())
	}
	for _, o := range w.backend.objects {
		if (!o.Phase.Gone() || !o.released) && !w.store.peek(o.JobID).Abandoned {
			w.violate(nothingLeft, "%s is left %s (released: %t)", o, o.Phase, o.released)
		}
	}
}

func (w *world) checkOrder(o *order) {
	var jobs []*job.Record
	for _, content := range o.contents() {
		records := w.recordsOf(o, content)
		switch {
		case len(records) == 0:
			w.violate(nothingLost, "the %s request of %s has no record", content, o.name)
		case len(records) > 1:
			w.violate(nothingDoubled, "the %s request of %s has %d records", content, o.name, len(records))
		case o.correction != "" && content != corrected:
		case records[0].Reason != api.ReasonKeyConflict:
			jobs = append(jobs, records[0])
		case records[0].ConflictsWith != o.id():
			w.violate(recordIsTrue, "%s conflicts with %q, not with %s", records[0].ID, records[0].ConflictsWith, o.id())
		}
	}
	if len(jobs) != 1 {
		w.violate(recordIsTrue, "%s became %d jobs", o.name, len(jobs))
		return
	}
	r := jobs[0]
	if o.key != "" && r.ID != o.id() {
		w.violate(recordIsTrue, "%s is not %s, which its publisher expects", r.ID, o.id())
	}
	// A storm can change the ending, for instance by outlasting a deadline.
	got, want := ending{r.State, r.Reason, len(r.Attempts)}, o.want
	if w.crashAt > 0 {
		want = slices.Concat(want, o.wantAfterCrash)
	}
	if !w.stormy && !slices.Contains(want, got) && !slices.Contains(want, ending{got.state, got.reason, anyAttempts}) {
		w.violate(recordIsTrue, "%s (%s) ended as %v, want one of %v", r.ID, o.title, got, want)
	}
}

func (w *world) checkAnnounced(r *job.Record) {
	event, found := w.announcer.first(r.Event.Attributes["ce-id"])
	if !found {
		w.violate(endIsAnnounced, "%s ended as %s in silence", r.ID, r.State)
		return
	}
	var body api.Summary
	if err := json.Unmarshal([]byte(event.Data), &body); err != nil || job.Encode(body) != job.Encode(r.Summary) {
		w.violate(endIsAnnounced, "the event of %s is not its record", r.ID)
	}
}

// mayBeCancelled reports whether a user asked for it, or the job's pipeline gave up. A pack follows its first member.
func (w *world) mayBeCancelled(r *job.Record) bool {
	if r.IsPack() {
		r = w.store.peek(r.Spec.Pack.Members[0])
	}
	return w.orderOf(r.Labels).cancelSent || w.store.peek(r.Pipeline).Reason == api.ReasonInfrastructure
}

// checkTruth holds a record against what its attempts really did, storm or not.
func (w *world) checkTruth(r *job.Record) {
	if r.State == api.Cancelled && !w.mayBeCancelled(r) {
		w.violate(recordIsTrue, "%s is Cancelled, which nobody asked for", r.ID)
	}
	if r.Reason == api.ReasonExitCode && !strings.HasSuffix(r.LogTail, lastWords) {
		w.violate(recordIsTrue, "%s lacks the end of its log: %q", r.ID, r.LogTail)
	}
	if r.IsMember() {
		w.checkMemberTruth(r)
		return
	}
	for _, attempt := range r.Attempts {
		var truth job.Observation
		if o := w.backend.find(attempt.Target, attempt.BackendName); o != nil {
			truth = o.Observation
		}
		if !isTrue(r, attempt, truth) {
			w.violate(recordIsTrue, "%s is recorded as %q, and really ended as %q",
				describe(r.ID, attempt.Number), attempt.Reason, truth.Outcome.Reason)
		}
	}
}

func isTrue(r *job.Record, attempt api.Attempt, truth job.Observation) bool {
	completed := truth.Outcome.Reason == api.ReasonCompleted
	switch attempt.Reason {
	case api.ReasonCompleted, api.ReasonOutputMissing:
		return completed
	case api.ReasonExitCode, api.ReasonPreempted, api.ReasonOutOfMemory:
		return truth.Outcome.Reason == attempt.Reason
	case api.ReasonInfrastructure:
		// No story has such a fault, but an array is stopped with one when its backend has long been silent.
		if r.Spec.Array == nil {
			return false
		}
	case api.ReasonTimeout:
		if truth.StartedAt.IsZero() || r.FinishedAt.Sub(truth.StartedAt) < r.Spec.Timeout {
			return false
		}
	}
	// Finished work is never thrown away, unless the backend could not be asked.
	return !completed || r.Reason == api.ReasonLost
}
