package remote

import (
	"context"

	"github.com/chutejobs/chute/internal/control/pipelines"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/pipeline"
)

type keptPlan struct {
	stored job.Object
	plan   *pipeline.Plan
}

// Plan returns a pipeline's steps and items, which the caller must not change.
// It keeps the last that it read, since a plan is large and never changes.
func (c *Client) Plan(ctx context.Context, record *job.Record) (*pipeline.Plan, error) {
	stored := record.Spec.Pipeline.Plan
	if kept := c.lastPlan.Load(); kept != nil && kept.stored == stored {
		return kept.plan, nil
	}
	plan, err := pipelines.ReadPlan(ctx, c.Files, stored)
	if err != nil {
		return nil, err
	}
	c.lastPlan.Store(&keptPlan{stored, plan})
	return plan, nil
}
