package batch

import (
	"context"
	"fmt"
	"path"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/internal/job"
)

// liveFilter keeps to what https://cloud.google.com/batch/docs/view-jobs-tasks documents: states and labels.
// Ended jobs cannot be listed instead, since Batch keeps them for 60 days and documents no filter by time.
const liveFilter = `(labels.` + installationLabel + `="%s") AND (labels.` + slotLabel + `="%d") AND ` +
	`((status.state="QUEUED") OR (status.state="SCHEDULED") OR (status.state="RUNNING"))`

// listPageSize is a wish. Batch documents no limit, and may send fewer.
const listPageSize = 500

// ListLive implements backend.Lister.
func (b *Backend) ListLive(ctx context.Context, target job.Target, slot job.Slot) (map[string]job.Listed, error) {
	jobs := b.batch.ListJobs(ctx, &batchpb.ListJobsRequest{
		Parent: b.region(target), Filter: fmt.Sprintf(liveFilter, b.settings.Installation, slot), PageSize: listPageSize,
	}, retryOnThrottle)
	listing := map[string]job.Listed{}
	for found, err := range jobs.All() {
		if err != nil {
			return listing, fmt.Errorf("list the Batch jobs: %w", err)
		}
		if phase := phaseOf(found); phase.Live() {
			listing[path.Base(found.GetName())] = job.Listed{
				Running: phase == job.PhaseRunning, HasFailedTask: tasksIn(found, batchpb.TaskStatus_FAILED) > 0,
			}
		}
	}
	return listing, nil
}
