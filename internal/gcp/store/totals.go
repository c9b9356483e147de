package store

import (
	"context"
	"slices"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// The indexes of totals list jobs by state, arrival and cost: one all jobs, and one those of each tag.
// Firestore sums a field only from an index that has it after the fields of the conditions.

// packState keeps packs out of the totals of jobs.
const packState api.State = "Pack"

// entriesPerRead is how many index entries Firestore aggregates for the price of one read.
const entriesPerRead = 1000

func indexedState(r *job.Record) api.State {
	if r.IsPack() {
		return packState
	}
	return r.State
}

// stateRange is a filter's jobs of one state in an index of totals.
type stateRange struct {
	state api.State
	// query lacks the filter's period.
	query  firestore.Query
	oldest time.Time
}

// surveyIndex reports whether an index of totals can count a part's jobs. It cannot if there are two conditions
// beside the states, or if it lacks records, as it does those from before it was made.
func (s *Store) surveyIndex(ctx context.Context, part *summaryPart) (bool, error) {
	f, anyState := part.filter, part.filter
	anyState.States = nil
	jobs, tags := s.shardsFor(f), slices.Concat(anyState.tagGroups()...)
	if len(tags) > 1 {
		return false, nil
	}
	if len(tags) == 1 {
		jobs = jobs.Where("tags", "array-contains", tags[0])
	}
	present, complete, err := part.countStates(ctx, jobs)
	if err == nil && !complete {
		// A record that expires between two counts looks like one that the index lacks.
		present, complete, err = part.countStates(ctx, jobs)
	}
	if err != nil || !complete {
		return false, err
	}
	for _, state := range present {
		if state == packState || len(f.States) > 0 && !slices.Contains(f.States, state) {
			continue
		}
		query := jobs.Where("state", "==", string(state))
		byArrival := f.inPeriod(query).OrderBy("createdAt", firestore.Asc).OrderBy("cost", firestore.Asc)
		first, err := run(ctx, byArrival.Select("createdAt").Limit(1))
		if err != nil {
			return false, err
		}
		if len(first) > 0 {
			part.indexed = append(part.indexed, stateRange{state, query, field[time.Time](first[0], "createdAt")})
		}
	}
	return true, nil
}

// countStates returns the states that have jobs, and whether the index of totals has as many as that of lists.
// It goes in the order of a job's life, so that it does not miss one that moves on meanwhile.
func (p *summaryPart) countStates(ctx context.Context, jobs firestore.Query) (present []api.State, complete bool, _ error) {
	listed, err := count(ctx, p.filter.inPeriod(jobs).OrderBy("createdAt", firestore.Desc))
	if err != nil {
		return nil, false, err
	}
	states, indexed := append(api.States(), packState), int64(0)
	for _, state := range states {
		query := p.filter.inPeriod(jobs.Where("state", "==", string(state)))
		n, err := count(ctx, query.OrderBy("createdAt", firestore.Asc).OrderBy("cost", firestore.Asc))
		if err != nil {
			return nil, false, err
		}
		if n > 0 {
			present = append(present, state)
		}
		indexed += n
	}
	p.Reads += 1 + len(states) + len(present) + int(listed+indexed)/entriesPerRead
	return present, indexed >= listed, nil
}

// tallyPeriods makes one query for each state and period, from the period of the state's oldest job on.
func (p *summaryPart) tallyPeriods(ctx context.Context, starts []time.Time) error {
	const callsAtOnce = 16
	tallies := make([]Tally, len(p.indexed)*len(starts))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(callsAtOnce)
	for i, each := range p.indexed {
		for j, start := range starts {
			period := Filter{Since: start, Until: p.filter.Until}
			if start.Before(each.oldest) {
				period.Since = each.oldest
			}
			if j+1 < len(starts) && p.filter.includesTime(starts[j+1]) {
				period.Until = starts[j+1]
			}
			if j+1 < len(starts) && !starts[j+1].After(each.oldest) || !period.includesTime(period.Since) {
				continue
			}
			p.Reads++
			tally := &tallies[i*len(starts)+j]
			tally.From, tally.State = start, each.state
			calls.Go(func() (err error) {
				tally.Jobs, tally.Cost, err = countAndSum(ctx, period.inPeriod(each.query))
				return err
			})
		}
	}
	err := calls.Wait()
	for _, tally := range tallies {
		if tally.Jobs > 0 {
			p.Tallies = append(p.Tallies, tally)
			p.Reads += (tally.Jobs - 1) / entriesPerRead
		}
	}
	return err
}

func countAndSum(ctx context.Context, query firestore.Query) (int, job.Microdollars, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := query.NewAggregationQuery().WithCount("n").WithSum("cost", "sum").Get(ctx)
	n, _ := result["n"].(*firestorepb.Value)
	sum, _ := result["sum"].(*firestorepb.Value)
	return int(n.GetIntegerValue()), job.Microdollars(sum.GetIntegerValue()), err
}
