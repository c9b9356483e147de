package remote

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// arrivalTimeout lets a wait begin before its job is recorded.
	arrivalTimeout = 30 * time.Second
	readBatch      = 300
)

// LatestOf returns the ids of the jobs that a filter selects, oldest first, with
// the latest retry in place of each job that was run again. Of one pipeline's jobs it misses none that is still to be made.
func (c *Client) LatestOf(ctx context.Context, filter store.Filter) ([]string, error) {
	if filter.Pipeline != "" {
		if err := c.awaitExpansion(ctx, filter.Pipeline); err != nil {
			return nil, err
		}
	}
	records, err := c.listCurrent(ctx, filter)
	if err != nil {
		return nil, err
	}
	var retried []string
	for _, record := range records {
		if record.RetriedAs != "" {
			retried = append(retried, record.ID)
		}
	}
	latest, err := retries.Latest(ctx, c.Store, retried)
	if err != nil {
		return nil, err
	}
	for i, record := range records {
		if retry, found := latest[record.ID]; found {
			records[i] = retry
		}
	}
	var ids []string
	for _, record := range distinct(records) {
		ids = append(ids, record.ID)
	}
	return ids, nil
}

// Wait returns the jobs, in the order given, once all have ended. It calls
// changed for each job whose state or reason is new.
func (c *Client) Wait(ctx context.Context, ids []string, changed func(job.Record)) ([]job.Record, error) {
	return c.Follow(ctx, ids, changed, nil)
}

// Follow is Wait that also calls progressed, unless that is nil, for each running pipeline whose counts are new.
func (c *Client) Follow(ctx context.Context, ids []string, changed, progressed func(job.Record)) ([]job.Record, error) {
	latest, begun := map[string]job.Record{}, time.Now()
	steps := stepWatch{c, progressed, begun, map[string]time.Time{}, map[string]map[string]api.StepCounts{}}
	left := slices.Compact(slices.Sorted(slices.Values(ids)))
	err := Poll(ctx, func() (bool, error) {
		for batch := range slices.Chunk(left, readBatch) {
			records, unreadable, err := c.readAll(ctx, batch)
			if err != nil {
				return false, err
			}
			for _, id := range batch {
				if unreadable[id] != nil {
					return false, unreadable[id]
				}
				record := records[id]
				if record.IsPlaceholder() && time.Since(begun) > arrivalTimeout {
					return false, fmt.Errorf("%s: %w", id, job.ErrNotFound)
				}
				if record.State != latest[id].State || record.Reason != latest[id].Reason {
					changed(record)
				}
				latest[id] = record
				if err := steps.check(ctx, record); err != nil {
					return false, err
				}
			}
		}
		left = slices.DeleteFunc(left, func(id string) bool { return latest[id].State.Terminal() })
		return len(left) == 0, nil
	})
	if err != nil {
		return nil, err
	}
	records := make([]job.Record, len(ids))
	for i, id := range ids {
		records[i] = latest[id]
	}
	return records, nil
}
