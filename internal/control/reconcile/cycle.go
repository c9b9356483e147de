package reconcile

import (
	"context"
	"math"
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

// nearbyReads bounds the search for a cycle that a job makes on its arrival.
const nearbyReads = 8

// findCycle returns jobs that wait for each other, from this one and back to it, or nil.
//
// A whole search by each job of a chain would cost the square of its length. So a job that
// arrives searches only nearby: of a cycle's jobs, the last to be stored sees the others.
// A longer cycle is found when the timer of one of its jobs runs out.
func (p *pass) findCycle(ctx context.Context) ([]string, error) {
	switch {
	case p.record.Pipeline != "":
		return nil, nil // Its steps were checked for a cycle before it was recorded.
	case !p.record.Acyclic:
		// Most jobs arrive before any that waits for them, which saves the search.
		dependents, err := p.Store.Dependents(ctx, p.record.ID, false)
		if len(dependents) == 0 {
			return nil, err
		}
		return p.searchCycle(ctx, nearbyReads, func(r job.Record) []string { return r.Awaits })
	case !p.Now().Before(p.record.DueAt):
		return p.searchCycle(ctx, math.MaxInt, p.firstAwaitedUnlessEarlier)
	default:
		return nil, nil
	}
}

// firstAwaitedUnlessEarlier leaves a cycle to its job that is earliest in the order of
// job.CompareAwaited. That order is random, so each other job gives up after about log n reads.
// Jobs that are stuck come to await each other first, as their other dependencies end.
func (p *pass) firstAwaitedUnlessEarlier(r job.Record) []string {
	if len(r.Awaits) == 0 || job.CompareAwaited(r.Awaits[0], p.record.ID) < 0 {
		return nil
	}
	return r.Awaits[:1]
}

// searchCycle goes breadth first through the jobs that next names, with one call for each level.
func (p *pass) searchCycle(ctx context.Context, reads int, next func(job.Record) []string) ([]string, error) {
	self, awaitedBy := p.record.ID, map[string]string{}
	for level := []job.Record{p.record}; len(level) > 0; {
		var ids []string
		for _, record := range level {
			for _, awaited := range next(record) {
				if awaitedBy[awaited] == "" {
					awaitedBy[awaited] = record.ID
					ids = append(ids, awaited)
				}
			}
		}
		if awaitedBy[self] != "" {
			return traceCycle(self, awaitedBy), nil
		}
		ids = ids[:min(len(ids), reads)]
		if len(ids) == 0 {
			break
		}
		reads -= len(ids)
		found, err := p.Store.GetAll(ctx, ids)
		if err != nil {
			return nil, err
		}
		level = nil
		for _, id := range ids {
			level = append(level, found[id])
		}
	}
	return nil, nil
}

func traceCycle(self string, awaitedBy map[string]string) []string {
	cycle := []string{self}
	for id := awaitedBy[self]; id != self; id = awaitedBy[id] {
		cycle = append(cycle, id)
	}
	cycle = append(cycle, self)
	slices.Reverse(cycle)
	return cycle
}
