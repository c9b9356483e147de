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
	c := harness.Start(b, "", tasksTake(0))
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

// The two installations take turns, so that a busy moment of the machine falls on both.
func BenchmarkHistory(b *testing.B) {
	const rounds, jobs = 5, 300
	installations := []*harness.Chute{withHistory(b, 1000), withHistory(b, 100_000)}
	announced := []*stamps{subscribe(b, installations[0]), subscribe(b, installations[1])}
	times := make([][]time.Duration, len(installations))
	for round := range rounds {
		for i, c := range installations {
			begun := time.Now()
			publish(c, newStamps(), "alpine", round*jobs, jobs)
			times[i] = append(times[i], announced[i].await(b, (round+1)*jobs).Sub(begun))
			c.AwaitQuiet(gcp.Batch)
		}
	}
	report("historyRatio", percentile(times[1], 50).Seconds()/percentile(times[0], 50).Seconds())
}
