package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// parallelSets bounds the calls that one shared file has in flight.
const parallelSets = 16

// findSets returns the verdict on each set of a shared file. The listing starts after that file has
// landed, so a file that it misses lands later, and the event of that one finds the set.
func findSets(ctx context.Context, objects Finder, shared rule.Verdict) ([]rule.Verdict, error) {
	search := shared.Search()
	for o, err := range objects.List(ctx, search.Prefix) {
		if err != nil {
			return nil, err
		}
		if !search.Listed(o) {
			break
		}
	}
	var mu sync.Mutex
	stat := func(ctx context.Context, at api.Location) error {
		o, err := objects.Stat(ctx, at)
		if errors.Is(err, job.ErrNoObject) {
			return nil
		}
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		search.Found(o)
		return nil
	}
	if err := cmp.Or(parallel.Each(ctx, parallel.Limit{Calls: parallelSets}, search.Unlisted(), stat)...); err != nil {
		return nil, err
	}
	return search.Verdicts(), nil
}

// startSets submits each complete set of a shared file. One that fails does not hold up the others.
func (in *Intake) startSets(ctx context.Context, shared rule.Verdict) error {
	sets, err := findSets(ctx, in.Objects, shared)
	if err != nil {
		return err
	}
	sets = slices.DeleteFunc(sets, func(set rule.Verdict) bool { return set.WhyNot != "" })
	submit := func(ctx context.Context, s Submission) error {
		_, err := in.submit(ctx, s)
		return err
	}
	var failures []error
	for batch := range slices.Chunk(sets, readBatch) {
		missing, err := in.unrecorded(ctx, batch)
		if err != nil {
			return err
		}
		results := parallel.Each(ctx, parallel.Limit{Calls: parallelSets}, missing, submit)
		failures = append(failures, slices.DeleteFunc(results, func(err error) bool { return err == nil })...)
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d sets of the rule %s are not recorded yet; the first: %w",
			len(failures), len(sets), shared.Rule.Name, failures[0])
	}
	return nil
}

// unrecorded returns the submissions of the sets that have no job. It passes over
// the others in one read, so that a redelivery goes on where the last one ran out of time.
func (in *Intake) unrecorded(ctx context.Context, sets []rule.Verdict) ([]Submission, error) {
	submissions, ids := make([]Submission, len(sets)), make([]string, len(sets))
	for i, set := range sets {
		submissions[i] = FromRule(set)
		ids[i] = submissions[i].ID()
	}
	records, err := in.Records.GetAll(ctx, ids)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(submissions, func(s Submission) bool {
		record := records[s.ID()]
		return !record.IsPlaceholder()
	}), nil
}
