package sim

import (
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// corrected is the content of the request that follows a faulty one, with the same key.
const corrected = "corrected"

// replacesRejection reports whether a write is the one exception to "an end is final", and checks its terms.
func (w *world) replacesRejection(before, after *job.Record) bool {
	if before.State != api.Rejected || before.Nonce == after.Nonce {
		return false
	}
	if _, isOut := w.announcer.first(before.Event.Attributes["ce-id"]); !isOut {
		w.violate(endIsAnnounced, "the rejection %s was replaced before its event went out", before.ID)
	}
	if after.Spec == nil {
		w.violate(endIsFinal, "the rejection %s was replaced by another", before.ID)
	}
	w.replaced = append(w.replaced, before)
	return true
}

// wasReplaced reports whether an event is that of a rejection whose id a job has taken.
func (w *world) wasReplaced(event job.Event) bool {
	return slices.ContainsFunc(w.replaced, func(r *job.Record) bool { return sameEvent(r.Event, &event) })
}
