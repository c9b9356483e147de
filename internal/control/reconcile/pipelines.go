package reconcile

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/internal/job"
)

// readPipeline adds what a pipeline, or a job that runs once for all its items, needs to know of other jobs.
func (p *pass) readPipeline(ctx context.Context, facts *job.Facts) (err error) {
	switch {
	case p.record.NeedsJobs():
		facts.Pipeline, err = p.Pipelines.Follow(ctx, &p.record)
	case p.record.NeedsGathering():
		facts.Pipeline, err = p.Pipelines.Gather(ctx, &p.record)
	}
	return err
}

// expand makes some of a pipeline's jobs. It reports whether this pass is to decide again, with the facts that it returns.
func (p *pass) expand(ctx context.Context) (_ job.Facts, goesOn bool, _ error) {
	err := p.Pipelines.Expand(ctx, &p.record)
	p.stored = new(p.record)
	_, isIDHeld := errors.AsType[*job.UnreadableError](err)
	switch {
	case errors.Is(err, job.ErrWorkBucket), errors.Is(err, job.ErrPlanLost), isIDHeld:
		return job.Facts{Pipeline: job.PipelineFacts{Trouble: err}}, true, nil
	case errors.Is(err, job.ErrConflict):
		// Whoever has changed the pipeline goes on with it. Two workers would only undo each other's work.
		return job.Facts{}, false, nil
	case err != nil:
		return job.Facts{}, false, err
	case p.record.NeedsExpansion():
		p.handOn(ctx)
		return job.Facts{}, false, nil
	}
	return p.gather(ctx), true, nil
}

// cancelJobs cancels some of a pipeline's jobs, and leaves the rest to the next worker.
func (p *pass) cancelJobs(ctx context.Context, ids []string) error {
	errs := parallel.Each(ctx, parallel.Limit{Calls: parallelJobs, SlowAfter: slowJob}, ids, p.Cancel)
	if err := errors.Join(errs...); err != nil {
		return err
	}
	p.handOn(ctx)
	return nil
}

// handOn has another worker go on at once. The record's timer does so if the message is lost.
func (p *pass) handOn(ctx context.Context) {
	if err := p.Enqueue(ctx, []string{p.record.ID}); err != nil {
		p.log.WarnContext(ctx, "the next step is left to Sweep", "error", err)
	}
}
