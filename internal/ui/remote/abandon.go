package remote

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/policy"
)

// ErrCannotAbandon means that a job does not wait for a backend that is gone.
var ErrCannotAbandon = errors.New("cannot be abandoned")

// Abandon gives up the clean-up that a job's backend has not confirmed, and
// returns the job. An ended job with no clean-up left is returned as it is.
func (c *Client) Abandon(ctx context.Context, id string) (job.Record, error) {
	record, err := c.Get(ctx, id)
	if err != nil {
		return job.Record{}, err
	}
	why := "it has no attempt on a backend"
	if record.IsMember() && record.Current() != nil {
		why = "its backend object is that of " + record.Current().Pack + ", which can be"
	}
	if record.MayAbandon() {
		why = "its backend answers"
		record, err = c.askIn(ctx, policy.QueuesOf(&record), func(to *topics.Publisher, reply string) error {
			return to.Abandon(ctx, id, reply)
		})
	}
	if err != nil || record.State.Terminal() {
		return record, err
	}
	return job.Record{}, fmt.Errorf("%s %w: %s; `chute cancel %[1]s` ends it", id, ErrCannotAbandon, why)
}

// AwaitingTarget returns the jobs that wait for an answer from a target: those
// with a live attempt there, and those whose clean-up there is not confirmed yet.
func (c *Client) AwaitingTarget(ctx context.Context, target string) ([]string, error) {
	// Each such job has a due time. Finalized jobs and those that wait for admission have none.
	timed, err := c.Store.Due(ctx, time.Now().Add(job.DefaultRetention), math.MaxInt32)
	if err != nil {
		return nil, err
	}
	records, err := c.GetAll(ctx, timed)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(timed, func(id string) bool {
		record := records[id]
		return !awaitsTarget(&record, target)
	}), nil
}

func awaitsTarget(r *job.Record, target string) bool {
	if !r.MayAbandon() {
		return false
	}
	if last := r.Current(); last.FinishedAt.IsZero() {
		return last.Target == target
	}
	return slices.ContainsFunc(r.Attempts, func(a api.Attempt) bool { return a.Target == target })
}
