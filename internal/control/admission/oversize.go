package admission

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/chutejobs/chute/internal/job/quota"
)

// putBackAll returns to their lines the jobs that were too large, and are no longer.
// While no limit has been raised, it costs the same however many jobs are set aside.
func (a *Admitter) putBackAll(ctx context.Context) error {
	smallest, err := a.Store.SmallestOversize(ctx)
	errs := []error{err}
	for _, o := range smallest {
		limit, isLimited := a.Limits(o.Queue)[o.Resource]
		if !isLimited {
			limit = math.MaxInt64
		}
		if o.Amount <= limit {
			errs = append(errs, a.putBack(ctx, quota.Oversize{Queue: o.Queue, Resource: o.Resource, Amount: limit}))
		}
	}
	return errors.Join(errs...)
}

func (a *Admitter) putBack(ctx context.Context, most quota.Oversize) error {
	err := inBatches(func() (bool, error) {
		n, err := a.Store.PutBack(ctx, most, batchOversize)
		return n == batchOversize, err
	})
	if err != nil {
		return fmt.Errorf("put jobs back in the queue %s: %w", most.Queue, err)
	}
	return nil
}
