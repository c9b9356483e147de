package intake

import (
	"context"
	"maps"
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

const readBatch = 300

// Latest returns, by id, the latest retry of each job that exists, or the job itself if it was not run again.
func Latest(ctx context.Context, records BatchReader, ids []string) (map[string]job.Record, error) {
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
