package batch

import (
	"context"
	"regexp"
	"slices"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/internal/job"
)

// jobName leaves out the project, which a notification may give by its number.
var jobName = regexp.MustCompile(`^projects/[^/]+(/locations/[a-z0-9-]+/jobs/[a-z0-9-]+)$`)

// ReadAhead begins to read a job whose end a notification announces, so that the call overlaps the reading of its record.
// The function that it returns waits for the answer. That may be older than the record, so it is given
// only if the job has ended, which is final. The call lasts no longer than ctx.
func (b *Backend) ReadAhead(ctx context.Context, attributes map[string]string) func(job.Run) (job.Observation, bool) {
	match := jobName.FindStringSubmatch(attributes["JobName"])
	if match == nil || !slices.Contains([]string{"SUCCEEDED", "FAILED", "CANCELLED"}, attributes["NewJobState"]) {
		return func(job.Run) (job.Observation, bool) { return job.Observation{}, false }
	}
	name, answer := "projects/"+b.settings.Project+match[1], make(chan *batchpb.Job, 1)
	go func() {
		defer close(answer)
		if found, err := b.batch.GetJob(ctx, &batchpb.GetJobRequest{Name: name}, retryOnThrottle); err == nil {
			answer <- found
		}
	}()
	return func(run job.Run) (job.Observation, bool) {
		if _, onBatch := run.Target.Settings.(*Target); !onBatch || b.name(run) != name {
			return job.Observation{}, false
		}
		// After any failure the caller asks Batch as usual, and reports what it meets then.
		found := <-answer
		if found == nil || !b.owns(run, found) || phaseOf(found) != job.PhaseEnded {
			return job.Observation{}, false
		}
		seen, err := b.describe(ctx, run, found)
		return seen, err == nil
	}
}
