package remote

import (
	"context"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
)

// Retry runs a finished job again, and returns the record of the new job, which may be a rejection.
func (c *Client) Retry(ctx context.Context, id string) (job.Record, error) {
	old, err := c.Get(ctx, id)
	if err != nil {
		return job.Record{}, err
	}
	return c.RetryRecord(ctx, old, false)
}

// RetryRecord is Retry for a job as it was read, by today's rule if asked. Callers
// that have read the same record get the same new job. A rejection is tried again under its own id.
func (c *Client) RetryRecord(ctx context.Context, old job.Record, currentRule bool) (job.Record, error) {
	if old.State == api.Rejected && old.RetryOf != "" {
		return c.retryRejectedRetry(ctx, old, currentRule)
	}
	if err := intake.CheckRetry(&old, currentRule); err != nil {
		return job.Record{}, err
	}
	queues, err := c.retryQueues(ctx, &old, currentRule)
	if err != nil {
		return job.Record{}, err
	}
	if old.State == api.Rejected {
		return c.askIn(ctx, queues, func(to *topics.Publisher, reply string) error { return to.Resubmit(ctx, old.ID, reply) })
	}
	key := "retry-" + job.Digest([]byte(old.ID+"\n"+old.Nonce+"\n"+old.RetriedAs))
	return c.askIn(
		ctx,
		queues,
		func(to *topics.Publisher, reply string) error { return to.Retry(ctx, old.ID, key, currentRule, reply) },
	)
}

// retryRejectedRetry sends the same key again, so that the new job takes the rejection's id.
func (c *Client) retryRejectedRetry(ctx context.Context, rejection job.Record, currentRule bool) (job.Record, error) {
	old, err := c.Get(ctx, rejection.RetryOf)
	if err != nil {
		return job.Record{}, err
	}
	if err := intake.CheckRetry(&old, currentRule); err != nil {
		return job.Record{}, err
	}
	if rejection.Key == "" || old.State == api.Rejected {
		return c.RetryRecord(ctx, old, currentRule)
	}
	queues, err := c.retryQueues(ctx, &old, currentRule)
	if err != nil {
		return job.Record{}, err
	}
	return c.askIn(ctx, queues, func(to *topics.Publisher, reply string) error {
		return to.Retry(ctx, old.ID, rejection.Key, currentRule, reply)
	})
}
