package store

import (
	"cmp"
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

// candidates yields the jobs after a cursor that meet f's narrowest condition, newest first.
// An index serves only one condition, so the caller checks the others with f.selects.
func (s *Store) candidates(ctx context.Context, f Filter, after Cursor, pageSize int) iter.Seq2[candidate, error] {
	return func(yield func(candidate, error) bool) {
		queries, err := s.planQueries(ctx, f)
		if err != nil {
			yield(candidate{}, fmt.Errorf("list jobs: %w", err))
			return
		}
		var readers []*queryReader
		for _, query := range queries {
			readers = append(readers, newQueryReader(query, after, pageSize))
		}
		for {
			next, found, err := takeNewest(ctx, readers)
			if err != nil {
				yield(candidate{}, fmt.Errorf("list jobs: %w", err))
				return
			}
			if !found || !yield(next, nil) {
				return
			}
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
		var total int64
		for _, query := range queries {
			n, err := count(ctx, query.OrderBy("createdAt", firestore.Desc).Limit(mostScanned))
			if err != nil {
				return nil, err
			}
			total += n
		}
		if total < fewest {
			narrowest, fewest = queries, total
		}
	}
	return narrowest, nil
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
		next := candidate{cursor: Cursor{field[time.Time](snapshot, "createdAt"), snapshot.Ref.ID}}
		next.record, next.unreadable = readRecord(snapshot)
		r.page = append(r.page, next)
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
		if len(r.page) > 0 && (newest == nil || isNewer(r.page[0].cursor, newest.page[0].cursor)) {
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

// isNewer breaks ties by id, as the index does, so that one cursor is valid for every query.
func isNewer(a, b Cursor) bool {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) > 0
}
