package remote

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// jobsOfPipeline goes by the plan, which also names the jobs that succeeded before a resume.
func (c *Client) jobsOfPipeline(ctx context.Context, pipeline *job.Record) ([]workJob, error) {
	plan, err := c.Plan(ctx, pipeline)
	if errors.Is(err, job.ErrDenied) || errors.Is(err, job.ErrPlanLost) {
		return c.recordedJobsOf(ctx, pipeline)
	}
	if err != nil {
		return nil, err
	}
	records, err := c.GetAll(ctx, plan.IDs(pipeline.ID))
	if err != nil {
		return nil, err
	}
	var jobs []workJob
	for _, step := range plan.Steps {
		for _, j := range plan.JobsOf(step) {
			id := plan.ID(pipeline.ID, j)
			record := records[id]
			if record.IsPlaceholder() {
				record = unrecorded(pipeline, id, plan.Earlier[step.Name][j.Item.Key].Succeeded)
			}
			jobs = append(jobs, workJob{lineage: lineage{record}, step: step.Name, item: j.Item.Key})
		}
	}
	return jobs, nil
}

// unrecorded stands for a pipeline's job that has not been made, or whose record has expired.
func unrecorded(pipeline *job.Record, id string, succeededEarlier bool) (r job.Record) {
	r.ID, r.State = id, api.Queued
	switch {
	case succeededEarlier:
		r.State = api.Succeeded
	case pipeline.State.Terminal():
		r.State = pipeline.State
	}
	return r
}

// recordedJobsOf is for someone who cannot read the plan. It lacks the jobs that were not made, and the items' own order.
func (c *Client) recordedJobsOf(ctx context.Context, pipeline *job.Record) ([]workJob, error) {
	resumes, err := c.lineageUpTo(ctx, *pipeline)
	if err != nil {
		return nil, err
	}
	type part struct{ step, item string }
	latest := map[part]workJob{}
	for i, resume := range slices.Backward(resumes) {
		for r, err := range c.Store.JobsOf(ctx, resume.PipelineRun()) {
			if err != nil {
				return nil, err
			}
			counts := i == len(resumes)-1 || pipeline.Steps[r.Step].Earlier > 0
			if _, isKnown := latest[part{r.Step, r.Item}]; counts && !isKnown {
				latest[part{r.Step, r.Item}] = workJob{lineage: lineage{r}, step: r.Step, item: r.Item}
			}
		}
	}
	steps := pipeline.Spec.Pipeline.Steps
	return slices.SortedFunc(maps.Values(latest), func(a, b workJob) int {
		return cmp.Or(slices.Index(steps, a.step)-slices.Index(steps, b.step), cmp.Compare(a.item, b.item))
	}), nil
}
