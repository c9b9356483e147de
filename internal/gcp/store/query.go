package store

import (
	"context"
	"fmt"
	"iter"
	"time"

	"cloud.google.com/go/firestore"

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
