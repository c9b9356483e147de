package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// RankedPage is a stretch of the jobs that wait in a queue, in the order of their ranks.
type RankedPage struct {
	Records []job.Record
	// Before counts the jobs on earlier pages, and Total those on all pages.
	Before, Total int64
	// Next is the rank that the next page follows. It is empty on the last page.
	Next string
}

// LinePage returns the jobs that CountWaiting counts, from the first after a rank, or from the front for "".
func (s *Store) LinePage(ctx context.Context, queue, afterRank string, size int) (RankedPage, error) {
	var lanes []string
	for _, prefix := range []string{queue + "/", oversizeOfQueue(queue)} {
		err := s.skipScan(ctx, "waitKey", prefix, func(key string) (string, error) {
			lane := job.TrimRank(key)
			lanes = append(lanes, lane)
			return max(key, past(lane)), nil
		})
		if err != nil {
			return RankedPage{}, err
		}
	}
	return s.rankedPage(ctx, "waitKey", lanes, afterRank, size)
}

// HeldPage is LinePage for the jobs that CountHeld counts.
func (s *Store) HeldPage(ctx context.Context, queue string, keys []string, afterRank string, size int) (RankedPage, error) {
	var prefixes []string
	for _, key := range keys {
		prefixes = append(prefixes, heldPrefix(key, queue))
	}
	return s.rankedPage(ctx, "pauseKey", prefixes, afterRank, size)
}

// rankedPage merges stretches of an index whose keys are a prefix and a rank.
func (s *Store) rankedPage(ctx context.Context, index string, prefixes []string, afterRank string, size int) (RankedPage, error) {
	type entry struct {
		rank     string
		record   job.Record
		readable bool
	}
	var page RankedPage
	var entries []entry
	for _, prefix := range prefixes {
		rest := s.between(index, prefix+afterRank, past(prefix))
		snapshots, err := run(ctx, rest.Limit(size+1))
		if err != nil {
			return RankedPage{}, fmt.Errorf("find jobs by %s: %w", index, err)
		}
		for _, snapshot := range snapshots {
			record, readable := s.readOrSkip(ctx, snapshot)
			entries = append(entries, entry{strings.TrimPrefix(field[string](snapshot, index), prefix), record, readable})
		}
		remaining, before := int64(len(snapshots)), int64(0)
		if len(snapshots) > size {
			remaining, err = count(ctx, rest)
		}
		if err == nil && afterRank != "" {
			before, err = count(ctx, s.between(index, prefix, past(prefix+afterRank)))
		}
		if err != nil {
			return RankedPage{}, err
		}
		page.Before += before
		page.Total += before + remaining
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.rank, b.rank) })
	if len(entries) > size {
		entries, page.Next = entries[:size], entries[size-1].rank
	}
	for _, e := range entries {
		if e.readable {
			page.Records = append(page.Records, e.record)
		}
	}
	return page, nil
}
