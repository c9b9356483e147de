package job

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

const (
	// leastBilled is Compute Engine's minimum charge for a machine.
	leastBilled = time.Minute
	// longestStart bounds how much of the wait before a run counts as the machine's start.
	// The rest is taken for a wait in the backend's queue, which is free.
	longestStart = 3 * time.Minute
)

// Microdollars is an amount that adds up exactly, in any order.
type Microdollars int64

// ToMicrodollars rounds up, so that nothing with a price is free. It allows for the error of a float.
func ToMicrodollars(usd float64) Microdollars { return Microdollars(math.Ceil(usd*1e6 - 1e-3)) }

// USD returns the amount in US dollars.
func (m Microdollars) USD() float64 { return float64(m) / 1e6 }

func (m Microdollars) String() string { return FormatCost(m.USD()) }

// FormatCost writes an estimate in US dollars.
func FormatCost(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}

// charge records the cost of the current attempt up to a time. For a pack's member, packSize counts the jobs in its pack.
func (r *Record) charge(until time.Time, packSize int) {
	cost := r.currentCost(until, packSize)
	r.Current().EstimatedCost = cost.USD()
	r.EstimatedCost = (ToMicrodollars(r.EstimatedCost) + cost).USD()
}

// currentCost estimates the current attempt. An array counts as fully parallel throughout.
//
// A member cannot wait to learn how long its machine lives. It pays for its slot while it runs and for an equal
// part of the start, and at least an equal part of the minimum.
func (r *Record) currentCost(until time.Time, packSize int) Microdollars {
	attempt := r.Current()
	if attempt.StartedAt.IsZero() {
		return 0
	}
	var hourly float64
	for role, machine := range r.Spec.Machines(attempt.Placement) {
		perMachine := float64(max(machine.SharedBy, 1))
		machines := math.Ceil(float64(r.Spec.AtOnce(role, r.Unfinished.Len())) / perMachine)
		hourly += machine.HourlyCost * perMachine * machines
	}
	waited, ran := attempt.Durations(until)
	var start, least time.Duration
	if r.Spec.Targets[r.Spec.targetIndex(attempt.Target)].makesMachines() {
		start, least = min(waited, longestStart), leastBilled
	}
	jobs, slots := 1.0, 1.0
	if r.IsMember() {
		jobs = float64(max(packSize, 1))
		slots = min(jobs, float64(r.Spec.Packing.Parallel))
	}
	return ToMicrodollars(hourly * max(start.Hours()/jobs+ran.Hours()/slots, least.Hours()/jobs))
}

func (t Target) makesMachines() bool { return t.Settings != nil && t.NodesKey() == "" }

// isAccruing reports whether an attempt has started, and has not been charged yet.
func (r *Record) isAccruing() bool {
	attempt := r.Current()
	return attempt != nil && !attempt.StartedAt.IsZero() && attempt.FinishedAt.IsZero() && !r.State.Terminal()
}

// CostSoFar adds the running attempt to the cost of those that have ended.
func (r *Record) CostSoFar(now time.Time) Microdollars {
	cost := ToMicrodollars(r.EstimatedCost)
	if r.isAccruing() {
		cost += r.currentCost(now, 1)
	}
	return cost
}

// IsUnpriced reports whether the job has run on a machine with no known price, so that its cost is too low.
func (r *Record) IsUnpriced() bool {
	lacksPrice := func(m Machine) bool { return m.HourlyCost == 0 }
	return r.Spec != nil && slices.ContainsFunc(r.Attempts, func(a api.Attempt) bool {
		return !a.StartedAt.IsZero() && slices.ContainsFunc(r.Spec.Machines(a.Placement), lacksPrice)
	})
}

// HasUncountedCost reports whether the record has a cost that its queue's daily totals lack. Those count the records
// that hold machines: a pack and not its members, and a pipeline's jobs and not the pipeline.
func (r *Record) HasUncountedCost() bool {
	return r.Spec != nil && !r.Counted && !r.IsMember() && !r.IsPipeline() && (r.EstimatedCost > 0 || r.isAccruing())
}

// CostByDay divides CostSoFar between the days on which the attempts ran, in proportion to the time.
func (r *Record) CostByDay(now time.Time) DailyCosts {
	const day = 24 * time.Hour
	days := DailyCosts{}
	for i, attempt := range r.Attempts {
		left := ToMicrodollars(attempt.EstimatedCost)
		if i == len(r.Attempts)-1 && r.isAccruing() {
			left = r.currentCost(now, 1)
		}
		end := cmp.Or(attempt.FinishedAt, r.FinishedAt, now)
		for from := attempt.StartedAt; left > 0; {
			part, midnight := left, from.Truncate(day).Add(day)
			if midnight.Before(end) {
				part = Microdollars(float64(left) * midnight.Sub(from).Seconds() / end.Sub(from).Seconds())
			}
			days[dayOf(from)] += part
			left, from = left-part, midnight
		}
	}
	return days
}
