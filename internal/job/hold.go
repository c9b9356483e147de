package job

import (
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// Holds is all that keeps new attempts from beginning, other than a queue's limits. It is stored as one document.
type Holds struct {
	// Triggers has the triggers that have passed their hourly limit.
	Triggers map[string]TriggerPause `firestore:"feeds"`
	// Pauses has the last order for each scope. A resume stays, so that a late copy of its pause is known as old.
	Pauses []PauseOrder `firestore:"pauses"`
	// OverBudget has a message for each queue that has spent its budget.
	OverBudget map[string]string `firestore:"overBudget"`
	// Version is the store's mark of the copy that was read; zero if it was never stored.
	Version time.Time `firestore:"-"`
}

// Hold is why one job may not begin an attempt. The zero value holds nothing.
type Hold struct {
	// Key finds the held jobs again. It is empty for a trigger, which the job's source names.
	Key     string
	Reason  api.Reason
	Message string
}

// Holds reports whether h is a hold at all.
func (h Hold) Holds() bool { return h.Reason != "" }

func (h Hold) isOfTrigger() bool { return h.Holds() && h.Key == "" }

// HoldKeyPrefix starts every Hold.Key, and no trigger's name.
const HoldKeyPrefix = "hold:"

// BudgetKey is the Hold.Key of a queue's spent budget.
func BudgetKey(queue string) string { return HoldKeyPrefix + "budget:" + queue }

// Of returns the hold on a job. A trigger's comes first, since it ends once no job is seen to wait for it.
func (h Holds) Of(r *Record) Hold {
	if trigger := r.LimitingTrigger(); h.Triggers[trigger].Limit > 0 {
		return TriggerHold(trigger)
	}
	for _, pause := range h.Pauses {
		if pause.Paused && pause.Covers(r) {
			return Hold{Key: pause.Key(), Reason: api.ReasonPaused, Message: pause.Describe()}
		}
	}
	// A pipeline spends nothing itself, and its jobs may be in other queues.
	if message, isOver := h.OverBudget[r.Queue]; isOver && !r.IsPipeline() {
		return Hold{Key: BudgetKey(r.Queue), Reason: api.ReasonOverBudget, Message: message}
	}
	return Hold{}
}

// HasKey reports whether the hold with this key is still in force.
func (h Holds) HasKey(key string) bool {
	for queue := range h.OverBudget {
		if BudgetKey(queue) == key {
			return true
		}
	}
	return slices.ContainsFunc(h.InForce(), func(pause PauseOrder) bool { return pause.Key() == key })
}

// InForce returns the pauses that have not been resumed.
func (h Holds) InForce() []PauseOrder {
	return slices.DeleteFunc(slices.Clone(h.Pauses), func(order PauseOrder) bool { return !order.Paused })
}

// PausesFor returns the pauses that can hold jobs of a queue.
func (h Holds) PausesFor(queue string) []PauseOrder {
	return slices.DeleteFunc(h.InForce(), func(pause PauseOrder) bool { return pause.Queue != "" && pause.Queue != queue })
}

// KeysFor returns the keys of the holds that can hold jobs of a queue.
func (h Holds) KeysFor(queue string) (keys []string) {
	for _, pause := range h.PausesFor(queue) {
		keys = append(keys, pause.Key())
	}
	if _, isOver := h.OverBudget[queue]; isOver {
		keys = append(keys, BudgetKey(queue))
	}
	return keys
}

// LastOrder returns the last pause or resume of a scope. Its serial is 0 if there was none.
func (h Holds) LastOrder(scope Scope) PauseOrder {
	for _, order := range h.Pauses {
		if order.Scope == scope {
			return order
		}
	}
	return PauseOrder{Scope: scope}
}

// With returns the holds after an order, and reports whether the order was news.
func (h Holds) With(order PauseOrder) (Holds, bool) {
	if order.Serial <= h.LastOrder(order.Scope).Serial {
		return h, false
	}
	others := slices.DeleteFunc(slices.Clone(h.Pauses), func(old PauseOrder) bool { return old.Scope == order.Scope })
	h.Pauses = slices.Concat(others, []PauseOrder{order})
	return h, true
}

// Rule returns the rule that started a job, its pipeline, or the pipeline of the job that it runs again.
func (r *Record) Rule() string {
	if !r.IsPack() && len(r.ForRules) > 0 {
		return r.ForRules[0]
	}
	return r.Source.Rule
}

// rules returns the rules whose pause holds the job.
func (r *Record) rules() []string {
	if r.Source.Rule != "" {
		return append([]string{r.Source.Rule}, r.ForRules...)
	}
	return r.ForRules
}

// NeedsHold reports whether the next decision needs the hold on the job.
func (r *Record) NeedsHold() bool {
	return (r.State == api.Queued || r.State == api.Restarting) && !r.CancelRequested
}

// IsHeld reports whether the job waits for a hold to be lifted.
func (r *Record) IsHeld() bool {
	return r.State == api.Queued && (r.Reason == api.ReasonPaused || r.Reason == api.ReasonOverBudget)
}

// ApplyHold returns the record of a job that is in line, awaits a pack or has a HeldBy, under the hold that it has now.
// With none, it goes back to its line even if its queue has no limits, so that jobs start in their order.
func ApplyHold(record Record, hold Hold, now time.Time) Record {
	return Decide(record, Facts{Hold: hold, Limited: true}, now).Record
}

// hold sets no timer, since Sweep finds the jobs of a hold that is lifted.
func (d *decider) hold() Action {
	hold := d.facts.Hold
	d.Deadline, d.DueAt = time.Time{}, time.Time{}
	d.enter(api.Queued, hold.Reason, hold.Message, d.now)
	d.HeldBy = hold.Key
	return ActionWait
}
