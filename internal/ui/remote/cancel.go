package remote

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Cancel asks for a job to end, and returns its record once that is noted. The
// record is a placeholder if the job's request has not arrived.
func (c *Client) Cancel(ctx context.Context, id string) (job.Record, error) {
	// A cancel that is sent for a rejection would be kept, and would end the corrected request.
	record, err := c.Store.Get(ctx, id)
	if record.State == api.Rejected || err != nil && !errors.Is(err, job.ErrNotFound) {
		return record, err
	}
	if err := c.events.Cancel(ctx, id); err != nil {
		return job.Record{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, intakeTimeout, ErrNotTaken)
	defer cancel()
	err = Poll(ctx, func() (noted bool, err error) {
		if record, err = c.Store.Get(ctx, id); errors.Is(err, job.ErrNotFound) {
			return false, nil
		}
		return record.CancelRequested || record.State.Terminal(), err
	})
	return record, err
}
