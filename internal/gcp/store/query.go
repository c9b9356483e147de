package store

import (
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

// Due returns up to limit jobs that need a look by the given time, the longest overdue first.
func (s *Store) Due(ctx context.Context, by time.Time, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.allShards().Where("dueAt", "<=", by).OrderBy("dueAt", firestore.Asc).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that are due: %w", err)
	}
	return ids, nil
}

// Filter selects the jobs that meet all of its conditions. The zero value selects every job.
type Filter struct {
	// States are alternatives.
	States []api.State
	Queue  string
	Rule   string
	Labels map[string]string
	// tag is one that only the store asks for.
	tag string
}

// tagGroups returns the conditions, the likely narrowest first. Each holds if a job has any of its tags.
func (f Filter) tagGroups() [][]string {
	var groups [][]string
	if f.tag != "" {
		groups = append(groups, []string{f.tag})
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

func (f Filter) selects(r *job.Record) bool {
	has := tags(r)
	for _, group := range f.tagGroups() {
		if !slices.ContainsFunc(group, func(tag string) bool { return slices.Contains(has, tag) }) {
			return false
		}
	}
	return true
}

// List yields the jobs that f selects, newest first, reading pageSize at a time.
// An index serves one condition; the others are checked on the records read.
func (s *Store) List(ctx context.Context, f Filter, pageSize int) iter.Seq2[job.Record, error] {
	// Firestore allows 30 alternatives in a query, and the shards take 8, so each tag has a query of its own.
	var feeds []*feed
	if groups := f.tagGroups(); len(groups) == 0 {
		feeds = append(feeds, newFeed(s.allShards(), pageSize))
	} else {
		for _, tag := range slices.Compact(slices.Sorted(slices.Values(groups[0]))) {
			feeds = append(feeds, newFeed(s.allShards().Where("tags", "array-contains", tag), pageSize))
		}
	}
	return func(yield func(job.Record, error) bool) {
		for {
			next, found, err := takeNewest(ctx, feeds)
			if err != nil {
				yield(job.Record{}, fmt.Errorf("list jobs: %w", err))
				return
			}
			switch {
			case !found:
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

// entry is a job in a list: its record, or why that cannot be decoded.
type entry struct {
	place      Cursor
	record     job.Record
	unreadable *job.UnreadableError
}

// feed pages through one query, newest first.
type feed struct {
	query    firestore.Query
	pageSize int
	page     []entry
	done     bool
}

func newFeed(query firestore.Query, pageSize int) *feed {
	return &feed{query: query.OrderBy("createdAt", firestore.Desc).Limit(pageSize), pageSize: pageSize}
}

func (f *feed) fill(ctx context.Context) error {
	if len(f.page) > 0 || f.done {
		return nil
	}
	snapshots, err := run(ctx, f.query)
	if err != nil {
		return err
	}
	if f.done = len(snapshots) < f.pageSize; !f.done {
		f.query = f.query.StartAfter(snapshots[len(snapshots)-1])
	}
	for _, snapshot := range snapshots {
		e := entry{place: Cursor{field[time.Time](snapshot, "createdAt"), snapshot.Ref.ID}}
		e.record, e.unreadable = readRecord(snapshot)
		f.page = append(f.page, e)
	}
	return nil
}

func takeNewest(ctx context.Context, feeds []*feed) (entry, bool, error) {
	var newest *feed
	for _, f := range feeds {
		if err := f.fill(ctx); err != nil {
			return entry{}, false, err
		}
		if len(f.page) > 0 && (newest == nil || isNewer(f.page[0].place, newest.page[0].place)) {
			newest = f
		}
	}
	if newest == nil {
		return entry{}, false, nil
	}
	next := newest.page[0]
	newest.page = newest.page[1:]
	return next, true, nil
}

func (s *Store) allShards() firestore.Query {
	all := make([]int, shards)
	for i := range all {
		all[i] = i
	}
	return s.jobs.Where("shard", "in", all)
}
