package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// withHistory returns an installation that holds copies of a finished job, spread over the last day.
func withHistory(b *testing.B, records int) *harness.Chute {
	b.Helper()
	c := harness.Start(b, otherFeatures(), tasksTake(0))
	model := c.AwaitEnd(c.Submit("image: alpine"), api.Succeeded, api.ReasonCompleted)
	var writers errgroup.Group
	writers.SetLimit(64)
	for i := range records {
		record, age := model, 24*time.Hour/time.Duration(records)*time.Duration(records-i)
		record.ID, record.Version = api.JobID("old", fmt.Sprint(i)), time.Time{}
		record.CreatedAt, record.ExpireAt = model.CreatedAt.Add(-age), model.ExpireAt.Add(-age)
		writers.Go(func() error { return c.Store.Save(b.Context(), &record) })
	}
	expect.NoError(b, writers.Wait())
	return c
}

func BenchmarkHistory(b *testing.B) {
	const trials, jobs = 5, 300
	side := func(records int) func() time.Duration {
		c := withHistory(b, records)
		run := publisher(b, c)
		return func() time.Duration {
			defer c.AwaitQuiet(gcp.Batch)
			return run(jobs)
		}
	}
	times := alternate(b, trials, side(100_000), side(1000))
	reportRatio("historyRatio", times[0], times[1])
}
