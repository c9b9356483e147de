// Package parallel works through a list a few items at a time, without letting slow items hold up the rest.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrNotStarted is the result of an item that was not reached before the context ended.
var ErrNotStarted = errors.New("not started")

// Limit bounds the calls that run at once.
type Limit struct {
	Calls int64
	// SlowAfter is when a call, which goes on, stops counting against the limit. Zero means never.
	SlowAfter time.Duration
}

// Each starts do for each item in order. It waits for all that it started, and returns one result for each item.
func Each[T any](ctx context.Context, limit Limit, items []T, do func(context.Context, T) error) []error {
	var calls sync.WaitGroup
	results, slots := make([]error, len(items)), semaphore.NewWeighted(limit.Calls)
	for i, item := range items {
		if err := slots.Acquire(ctx, 1); err != nil {
			results[i] = fmt.Errorf("%w: %w", ErrNotStarted, err)
			continue
		}
		calls.Go(func() {
			release := sync.OnceFunc(func() { slots.Release(1) })
			defer release()
			if limit.SlowAfter > 0 {
				defer time.AfterFunc(limit.SlowAfter, release).Stop()
			}
			results[i] = do(ctx, item)
		})
	}
	calls.Wait()
	return results
}
