package reconcile

import (
	"context"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// maxRetryDepth bounds the reads that follow a job back through the jobs that it runs again.
const maxRetryDepth = 50

// checkOutputs looks for what the tasks that exited with 0 should have written.
func (l *pass) checkOutputs(ctx context.Context, seen *job.Observation) job.FileCheck {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	since, err := l.outputsSince(ctx)
	if err != nil {
		return job.FileCheck{Error: err.Error()}
	}
	return l.Files.CheckOutputs(ctx, l.record.Finished(seen), since)
}

// outputsSince returns the time before which an output is not this job's. A
// retry may keep what the jobs before it wrote, as far as their records go back.
func (l *pass) outputsSince(ctx context.Context) (time.Time, error) {
	if spec := l.record.Spec; spec.ReuseOutputs || len(spec.Outputs) == 0 && spec.Array == nil {
		return time.Time{}, nil
	}
	first := l.record
	for depth := 0; first.RetryOf != "" && depth < maxRetryDepth; depth++ {
		found, err := l.Store.GetAll(ctx, []string{first.RetryOf})
		if err != nil {
			return time.Time{}, err
		}
		earlier := found[first.RetryOf]
		if earlier.CreatedAt.IsZero() || earlier.CreatedAt.After(first.CreatedAt) {
			break // It has expired, and a later job may have its id.
		}
		first = earlier
	}
	return first.CreatedAt, nil
}
