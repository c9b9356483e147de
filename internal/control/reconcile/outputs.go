package reconcile

import (
	"context"
	"time"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
)

// maxRetryDepth bounds the reads that follow a job back through the jobs that it runs again.
const maxRetryDepth = 50

// checkOutputs checks what the tasks that exited with 0 should have written.
func (p *pass) checkOutputs(ctx context.Context, seen *job.Observation) job.FileCheck {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	since, err := p.outputsSince(ctx)
	if err != nil {
		return job.FileCheck{Error: err.Error()}
	}
	return p.Files.CheckOutputs(ctx, p.record.Finished(seen), since)
}

// outputsSince returns the time before which an output is not this job's. A
// retry may keep what the jobs before it wrote, as far as their records go back.
func (p *pass) outputsSince(ctx context.Context) (time.Time, error) {
	if spec := p.record.Spec; spec.ReuseOutputs || len(spec.Outputs) == 0 && spec.Array == nil {
		return time.Time{}, nil
	}
	earlier, err := retries.Earlier(ctx, p.Store, p.record, maxRetryDepth)
	if len(earlier) == 0 {
		return p.record.CreatedAt, err
	}
	return earlier[len(earlier)-1].CreatedAt, nil
}

// readAccounts has the short timeout of a log, since an attempt can end without them.
func (p *pass) readAccounts(ctx context.Context, numbers []int) map[int]protocol.Account {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	return p.Files.ReadAccounts(ctx, p.record.Run(len(p.record.Attempts)).UsageFolder(), numbers)
}
