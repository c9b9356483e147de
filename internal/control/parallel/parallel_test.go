package parallel_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/test/expect"
)

func TestWhenEachItemStarts(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		limit       parallel.Limit
		takes, want []time.Duration
	}{
		"quick calls keep to the limit": {
			parallel.Limit{Calls: 2, SlowAfter: 5 * s},
			[]time.Duration{s, 2 * s, 2 * s, s}, []time.Duration{0, 0, s, 2 * s},
		},
		"a slow call gives up its slot, and only once": {
			parallel.Limit{Calls: 1, SlowAfter: 5 * s},
			[]time.Duration{6 * s, 4 * s, s}, []time.Duration{0, 5 * s, 9 * s},
		},
		"without SlowAfter it keeps its slot": {
			parallel.Limit{Calls: 1},
			[]time.Duration{60 * s, s}, []time.Duration{0, 60 * s},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				begun, starts := time.Now(), make([]time.Duration, len(c.takes))
				items := []int{0, 1, 2, 3}[:len(starts)]
				parallel.Each(t.Context(), c.limit, items, func(_ context.Context, i int) error {
					starts[i] = time.Since(begun)
					<-time.After(c.takes[i])
					return nil
				})
				expect.Equal(t, "starts", starts, c.want)
			})
		})
	}
}

func TestNothingStartsOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	failure := errors.New("failure")
	results := parallel.Each(ctx, parallel.Limit{Calls: 1}, []int{0, 1}, func(context.Context, int) error {
		cancel()
		return failure
	})
	if !errors.Is(results[0], failure) || !errors.Is(results[1], parallel.ErrNotStarted) {
		t.Errorf("results = %v, want the failure and then %v", results, parallel.ErrNotStarted)
	}
}
