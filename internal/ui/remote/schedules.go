package remote

import (
	"context"
	"time"

	"github.com/chutejobs/chute/internal/control/schedules"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Schedules describes a configuration's schedules, in its order.
func (c *Client) Schedules(ctx context.Context, cfg *config.Config) ([]schedules.Status, error) {
	stored, err := c.Store.Schedules(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]schedules.Status, len(cfg.Schedules))
	var ids []string
	for i, schedule := range cfg.Schedules {
		if all[i], err = schedules.StatusOf(schedule, stored.ByName[schedule.Name], time.Now()); err != nil {
			return nil, err
		}
		if id := all[i].Last.JobID; id != "" {
			ids = append(ids, id)
		}
	}
	jobs, err := c.GetAll(ctx, ids)
	for i := range all {
		all[i].LastState = jobs[all[i].Last.JobID].State
	}
	return all, err
}

// RunSchedule starts a schedule's job now, and returns its record, which may be a rejection. It needs an operator's grants.
func (c *Client) RunSchedule(ctx context.Context, name string) (job.Record, error) {
	return c.ask(ctx, func(reply string) error { return c.events.RunSchedule(ctx, name, reply) })
}
