package store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

// candidate is a job that meets one of a filter's conditions: its record, or why that cannot be decoded.
type candidate struct {
	cursor     Cursor
	record     job.Record
	unreadable *job.UnreadableError
}

func readCandidate(snapshot *firestore.DocumentSnapshot) candidate {
	c := candidate{cursor: Cursor{field[time.Time](snapshot, "createdAt"), snapshot.Ref.ID}}
	c.record, c.unreadable = readRecord(snapshot)
	return c
}

// plan says where the jobs that meet a filter's narrowest condition are.
// An index serves only one condition, so the caller checks the others with Filter.selects.
type plan struct {
	queries []firestore.Query
	byID    idMatches
}

func (s *Store) plan(ctx context.Context, f Filter) (p plan, err error) {
	p.queries, err = s.planQueries(ctx, f)
	if err == nil && f.Search != "" {
		p.byID, err = s.searchIDs(ctx, f)
	}
	if err != nil {
		return plan{}, fmt.Errorf("list jobs: %w", err)
	}
	return p, nil
}

// candidates yields the plan's jobs after a cursor, newest first.
func (p plan) candidates(ctx context.Context, after Cursor, pageSize int) iter.Seq2[candidate, error] {
	return func(yield func(candidate, error) bool) {
		isPassed := func(c candidate) bool { return after.ID != "" && !after.IsNewerThan(c.cursor) }
		readers := []*queryReader{{page: slices.DeleteFunc(slices.Clone(p.byID.found), isPassed), done: true}}
		for _, query := range p.queries {
			// Every query reads a page before the first job is known, so many queries take smaller ones.
			readers = append(readers, newQueryReader(query, after, min(pageSize, MostSummarized/len(p.queries))))
		}
		for {
			next, found, err := takeNewest(ctx, readers)
			if err != nil {
				yield(candidate{}, fmt.Errorf("list jobs: %w", err))
				return
			}
			if found && isPassed(next) {
				continue // Two readers have it.
			}
			if !found || !yield(next, nil) {
				return
			}
			after = next.cursor
		}
	}
}

// planQueries returns the queries for the condition that the fewest jobs meet.
// With several conditions it counts the jobs of each, at one read for each query.
func (s *Store) planQueries(ctx context.Context, f Filter) ([]firestore.Query, error) {
	groups, jobs := f.tagGroups(), f.inPeriod(s.shardsFor(f))
	switch len(groups) {
	case 0:
		return []firestore.Query{jobs}, nil
	case 1:
		return tagQueries(jobs, groups[0]), nil
	}
	var narrowest []firestore.Query
	fewest := int64(math.MaxInt64)
	for _, group := range groups {
		queries := tagQueries(jobs, group)
		total, err := countUpTo(ctx, queries, mostScanned)
		if err != nil {
			return nil, err
		}
		if total < fewest {
			narrowest, fewest = queries, total
		}
	}
	return narrowest, nil
}

// countUpTo adds up the jobs of some lists, and counts at most limit in each.
func countUpTo(ctx context.Context, queries []firestore.Query, limit int) (total int64, _ error) {
	for _, query := range queries {
		n, err := count(ctx, query.OrderBy("createdAt", firestore.Desc).Limit(limit))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// tagQueries returns a query for each tag. Firestore allows 30 alternatives in one query, and the shards take 10.
func tagQueries(jobs firestore.Query, tags []string) []firestore.Query {
	var queries []firestore.Query
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		queries = append(queries, jobs.Where("tags", "array-contains", tag))
	}
	return queries
}

// queryReader reads one query a page at a time, newest first.
type queryReader struct {
	query    firestore.Query
	pageSize int
	page     []candidate
	done     bool
}

func newQueryReader(query firestore.Query, after Cursor, pageSize int) *queryReader {
	query = query.OrderBy("createdAt", firestore.Desc).Limit(pageSize)
	if after.ID != "" {
		query = query.OrderBy(firestore.DocumentID, firestore.Desc).StartAfter(after.CreatedAt, after.ID)
	}
	return &queryReader{query: query, pageSize: pageSize}
}

// fill reads the next page if the last one is used up.
func (r *queryReader) fill(ctx context.Context) error {
	if len(r.page) > 0 || r.done {
		return nil
	}
	snapshots, err := run(ctx, r.query)
	if err != nil {
		return err
	}
	r.done = len(snapshots) < r.pageSize
	if !r.done {
		r.query = r.query.StartAfter(snapshots[len(snapshots)-1])
	}
	for _, snapshot := range snapshots {
		r.page = append(r.page, readCandidate(snapshot))
	}
	return nil
}

// takeNewest removes the newest of the readers' next jobs, and reports whether there was one.
func takeNewest(ctx context.Context, readers []*queryReader) (candidate, bool, error) {
	var newest *queryReader
	for _, r := range readers {
		if err := r.fill(ctx); err != nil {
			return candidate{}, false, err
		}
		if len(r.page) > 0 && (newest == nil || r.page[0].cursor.IsNewerThan(newest.page[0].cursor)) {
			newest = r
		}
	}
	if newest == nil {
		return candidate{}, false, nil
	}
	next := newest.page[0]
	newest.page = newest.page[1:]
	return next, true, nil
}
