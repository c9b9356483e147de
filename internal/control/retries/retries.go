// Package retries follows the links between a job and the jobs that ran it again.
package retries

import (
	"context"
	"maps"
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

const readBatch = 300

// Reader reads many jobs in one call.
type Reader interface {
	// GetAll returns those of the records that exist, by id.
	GetAll(ctx context.Context, ids []string) (map[string]job.Record, error)
}

// Earlier returns the jobs that a job runs again, the nearest first. It stops at the limit, or where a record has expired.
func Earlier(ctx context.Context, records Reader, retry job.Record, limit int) ([]job.Record, error) {
	var earlier []job.Record
	seen := map[string]bool{retry.ID: true}
	for retry.RetryOf != "" && !seen[retry.RetryOf] && len(earlier) < limit {
		found, err := records.GetAll(ctx, []string{retry.RetryOf})
		if err != nil {
			return nil, err
		}
		old := found[retry.RetryOf]
		if old.CreatedAt.IsZero() || old.CreatedAt.After(retry.CreatedAt) {
			break // It has expired, and a later job may have its id.
		}
		seen[old.ID], earlier, retry = true, append(earlier, old), old
	}
	return earlier, nil
}

// Latest returns, by id, the latest retry of each job that exists, or the job itself if it was not run again.
func Latest(ctx context.Context, records Reader, ids []string) (map[string]job.Record, error) {
	known := map[string]job.Record{}
	for level := slices.Compact(slices.Sorted(slices.Values(ids))); len(level) > 0; {
		var next []string
		for batch := range slices.Chunk(level, readBatch) {
			found, err := records.GetAll(ctx, batch)
			if err != nil {
				return nil, err
			}
			maps.Copy(known, found)
		}
		for _, id := range level {
			retry := known[id].RetriedAs
			if _, isKnown := known[retry]; retry != "" && !isKnown {
				next = append(next, retry)
			}
		}
		level = next
	}
	latest := map[string]job.Record{}
	for _, id := range ids {
		record := known[id]
		// The bound holds even if the ids of expired jobs were used again and make a loop.
		for steps := 0; known[record.RetriedAs].State != "" && steps < len(known); steps++ {
			record = known[record.RetriedAs]
		}
		if !record.IsPlaceholder() {
			latest[id] = record
		}
	}
	return latest, nil
}
