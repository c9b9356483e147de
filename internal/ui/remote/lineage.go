package remote

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
)

// lineage is a job and the retries that led to it, oldest first.
type lineage []job.Record

func (l lineage) last() *job.Record { return &l[len(l)-1] }

// lastRetry returns the job that finished what this one began: itself if it succeeded or was not run again.
func (c *Client) lastRetry(ctx context.Context, record job.Record) (job.Record, error) {
	for record.State != api.Succeeded && record.RetriedAs != "" {
		found, err := c.Store.GetAll(ctx, []string{record.RetriedAs})
		retry := found[record.RetriedAs]
		if err != nil || !retry.CreatedAt.After(record.CreatedAt) {
			return record, err
		}
		record = retry
	}
	return record, nil
}

// lineageOf goes forward to the last retry of a job that did not succeed, and back as far as there are records.
func (c *Client) lineageOf(ctx context.Context, record job.Record) (lineage, error) {
	record, err := c.lastRetry(ctx, record)
	if err != nil {
		return nil, err
	}
	return c.lineageUpTo(ctx, record)
}

func (c *Client) lineageUpTo(ctx context.Context, record job.Record) (lineage, error) {
	earlier, err := retries.Earlier(ctx, c.Store, record, math.MaxInt)
	if err != nil {
		return nil, err
	}
	// A rejection ran nothing, so no task or file is its own.
	if i := slices.IndexFunc(earlier, func(r job.Record) bool { return r.Spec == nil }); i >= 0 {
		earlier = earlier[:i]
	}
	jobs := append(lineage{record}, earlier...)
	slices.Reverse(jobs)
	return jobs, nil
}

// tasksOf returns the tasks that the ith job was to run. Without the job before it, only its attempts can tell.
func (l lineage) tasksOf(i int) api.Indexes {
	switch r := &l[i]; {
	case r.Spec == nil || r.Spec.Array == nil:
		return ""
	case r.Tasks.Count == r.Spec.Array.Count:
		return api.FirstIndexes(r.Tasks.Count)
	case i > 0:
		return l[i-1].Unfinished
	case len(r.Attempts) > 0:
		return r.Unfinished.Union(r.Attempts[0].Indexes)
	default:
		return r.Unfinished
	}
}

// period is the time in which a job could write its outputs. A zero end is open.
type period struct{ since, until time.Time }

func (p period) has(t time.Time) bool {
	return !t.Before(p.since) && (p.until.IsZero() || !t.After(p.until))
}

// period starts with the first job, since a retry may keep what those before it wrote.
func (l lineage) period() period {
	if last := l.last(); last.Spec != nil && last.Spec.ReuseOutputs {
		return period{until: last.FinishedAt}
	}
	return period{l[0].CreatedAt, l.last().FinishedAt}
}
