package remote

import (
	"cmp"
	"context"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
)

// Line returns a page of the jobs that Queue.Waiting counts. Each one's message says what it waits for.
func (c *Client) Line(ctx context.Context, queue, afterRank string, size int) (store.RankedPage, error) {
	cfg, err := c.Store.Config(ctx)
	if err != nil {
		return store.RankedPage{}, err
	}
	if err := checkName("queue", queue, cfg.QueueNames()); err != nil {
		return store.RankedPage{}, err
	}
	page, err := c.Store.LinePage(ctx, queue, afterRank, size)
	if len(page.Records) == 0 {
		return page, err
	}
	inUse, err := c.Store.Held(ctx, queue)
	for i := range page.Records {
		if r := &page.Records[i]; r.InLine() {
			r.Message = whyInLine(cfg.LimitsOf(queue), r, inUse)
		}
	}
	return page, err
}

func whyInLine(limits quota.Limits, r *job.Record, inUse job.Amounts) string {
	return cmp.Or(limits.Shortage(r.Claim(), inUse), "would fit, and waits its turn")
}

// HeldJobs returns a page of the jobs that Queue.Held counts.
func (c *Client) HeldJobs(ctx context.Context, queue, afterRank string, size int) (store.RankedPage, error) {
	if err := c.checkScope(ctx, job.Scope{Queue: queue}); err != nil {
		return store.RankedPage{}, err
	}
	holds, err := c.Store.Holds(ctx)
	if err != nil {
		return store.RankedPage{}, err
	}
	return c.Store.HeldPage(ctx, queue, holds.KeysFor(queue), afterRank, size)
}
