package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Due returns up to limit jobs that are due to be reconciled by the given time, the longest overdue first.
func (s *Store) Due(ctx context.Context, by time.Time, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.allShards().Where("dueAt", "<=", by).OrderBy("dueAt", firestore.Asc).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that are due: %w", err)
	}
	return ids, nil
}

// Filter selects the jobs that meet all of its conditions. A pipeline stands for its jobs,
// unless a condition can tell those apart: any but States, Rule, Since and Until.
type Filter struct {
	// States are alternatives.
	States []api.State
	Queue  string
	Rule   string
	Labels map[string]string
	// Search selects the jobs that have this text as a search term, or at the start of their id.
	Search string
	// Pack selects the jobs whose latest attempt is in it.
	Pack string
	// Pipeline selects its jobs, and Step those of the steps with that name.
	Pipeline, Step string
	// Since and Until, unless zero, select the jobs that were created at or after the one, and before the other.
	Since, Until time.Time
	// WithSteps selects the jobs of pipelines too, whatever the other conditions.
	WithSteps bool
	// tag is a condition for the store's own queries.
	tag string
	// onlySteps selects no job but those of pipelines.
	onlySteps bool
}

// tagGroups returns the conditions, the likely narrowest first. Each holds if a job has any of its tags.
func (f Filter) tagGroups() [][]string {
	var groups [][]string
	if f.tag != "" {
		groups = append(groups, []string{f.tag})
	}
	if f.Search != "" {
		groups = append(groups, []string{searchTag(f.Search)})
	}
	if f.Pack != "" {
		groups = append(groups, []string{packTag + f.Pack})
	}
	if f.Pipeline != "" {
		groups = append(groups, []string{"pipeline:" + f.Pipeline})
	}
	if f.Step != "" {
		groups = append(groups, []string{"step:" + f.Step})
	}
	for _, key := range slices.Sorted(maps.Keys(f.Labels)) {
		groups = append(groups, []string{labelTag(key, f.Labels[key])})
	}
	var states []string
	for _, state := range f.States {
		states = append(states, "state:"+string(state))
	}
	if len(states) > 0 {
		groups = append(groups, states)
	}
	if f.Rule != "" {
		groups = append(groups, []string{"rule:" + f.Rule})
	}
	if f.Queue != "" {
		groups = append(groups, []string{"queue:" + f.Queue})
	}
	return groups
}

// hidesSteps reports whether pipelines stand for their jobs.
func (f Filter) hidesSteps() bool {
	return cmp.Or(f.tag, f.Search, f.Pack, f.Pipeline, f.Step, f.Queue) == "" && len(f.Labels) == 0 && !f.WithSteps
}

func (s *Store) shardsFor(f Filter) firestore.Query {
	switch {
	case f.onlySteps:
		return s.inShards(plainShards, shards)
	case f.hidesSteps():
		return s.inShards(0, plainShards)
	default:
		return s.allShards()
	}
}

// inPeriod needs no index of its own, since every list is ordered by the same field.
func (f Filter) inPeriod(jobs firestore.Query) firestore.Query {
	if !f.Since.IsZero() {
		jobs = jobs.Where("createdAt", ">=", f.Since)
	}
	if !f.Until.IsZero() {
		jobs = jobs.Where("createdAt", "<", f.Until)
	}
	return jobs
}

func (f Filter) includesTime(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

// Selects reports whether a job meets the conditions and is in the period.
func (f Filter) Selects(r *job.Record) bool { return f.includesTime(r.CreatedAt) && f.selects(r) }

func (f Filter) selects(r *job.Record) bool {
	if r.IsPack() && f.tag == "" {
		return false
	}
	if startsID(f.Search, r.ID) {
		f.Search = ""
	}
	has := tags(r)
	for _, group := range f.tagGroups() {
		if !slices.ContainsFunc(group, func(tag string) bool { return slices.Contains(has, tag) }) {
			return false
		}
	}
	return true
}

// List yields the jobs that f selects, newest first, reading pageSize at a time.
func (s *Store) List(ctx context.Context, f Filter, pageSize int) iter.Seq2[job.Record, error] {
	return func(yield func(job.Record, error) bool) {
		p, err := s.plan(ctx, f)
		if err != nil {
			yield(job.Record{}, err)
			return
		}
		for next, err := range p.candidates(ctx, Cursor{}, pageSize) {
			switch {
			case err != nil:
				yield(job.Record{}, err)
				return
			case next.unreadable != nil:
				s.report(ctx, next.unreadable)
			case f.selects(&next.record) && !yield(next.record, nil):
				return
			}
		}
	}
}

// SentTo returns the jobs with an attempt on the cluster that does not run yet.
func (s *Store) SentTo(ctx context.Context, nodesKey string) ([]job.Record, error) {
	return s.tagged(ctx, sentTag+nodesKey)
}

func (s *Store) tagged(ctx context.Context, tag string) (records []job.Record, _ error) {
	const pageSize = 300
	for record, err := range s.List(ctx, Filter{tag: tag}, pageSize) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (s *Store) allShards() firestore.Query { return s.inShards(0, shards) }

func (s *Store) inShards(from, to int) firestore.Query {
	var numbers []int
	for shard := from; shard < to; shard++ {
		numbers = append(numbers, shard)
	}
	return s.jobs.Where("shard", "in", numbers)
}
