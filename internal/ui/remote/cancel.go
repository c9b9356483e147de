package remote

import (
	"context"
	"errors"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/policy"
)

// Cancel asks for a job to end, and returns its record once that is noted. The
// record is a placeholder if the job's request has not arrived.
func (c *Client) Cancel(ctx context.Context, id string) (job.Record, error) {
	// A cancel that is sent for a rejection would be kept, and would end the corrected request.
	record, err := c.Store.Get(ctx, id)
	if record.State == api.Rejected || err != nil && !errors.Is(err, job.ErrNotFound) {
		return record, err
	}
	if record.IsPlaceholder() {
		if record, err = c.cancelEarly(ctx, id); err != nil || isCancelNoted(&record) {
			return record, err
		}
	}
	queue, err := c.restrictedAmong(ctx, policy.QueuesOf(&record))
	if err != nil {
		return job.Record{}, err
	}
	return c.cancelFrom(ctx, queue, id, isCancelNoted)
}

func isCancelNoted(r *job.Record) bool { return r.CancelRequested || r.State.Terminal() }

// cancelEarly is for a job whose queue is not known yet, so it uses every topic that the caller may.
// If the job arrives meanwhile, it may be returned uncancelled.
func (c *Client) cancelEarly(ctx context.Context, id string) (record job.Record, _ error) {
	cfg, err := c.Store.Access(ctx)
	if err != nil {
		return job.Record{}, err
	}
	for _, queue := range append(cfg.RestrictedQueues(), "") {
		record, err = c.cancelFrom(ctx, queue, id, func(r *job.Record) bool {
			return !r.IsPlaceholder() || queue == "" || slices.Contains(r.EarlyCancelQueues, queue)
		})
		if err != nil && !errors.Is(err, ErrRejected) {
			break
		}
	}
	return record, err
}

// cancelFrom publishes a cancel to one topic, and waits until the record shows it or it is refused.
func (c *Client) cancelFrom(ctx context.Context, queue, id string, isNoted func(*job.Record) bool) (job.Record, error) {
	reply := randomText()
	if err := c.send(queue, func(to *topics.Publisher) error { return to.Cancel(ctx, id, reply) }); err != nil {
		return job.Record{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, intakeTimeout, ErrNotTaken)
	defer cancel()
	var record job.Record
	err := Poll(ctx, func() (done bool, err error) {
		if record, err = c.Store.Get(ctx, id); errors.Is(err, job.ErrNotFound) {
			return false, nil
		}
		if err != nil || isNoted(&record) {
			return true, err
		}
		refusal, isRefused, err := c.Store.Receipt(ctx, intake.AnswerKey(reply))
		if isRefused {
			return true, Rejection(refusal.Reason, refusal.Message)
		}
		return false, err
	})
	return record, err
}
