package schedules_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/schedules"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// start has one sweep of its own, and then only those of the test. Its first tick is in the future.
func start(t *testing.T, yaml string) *harness.Chute {
	t.Parallel()
	c := harness.Start(t, yaml, func(opts *dev.Options) { opts.SweepEvery = time.Hour })
	harness.Eventually(t, func() error {
		stored, err := c.Store.Schedules(t.Context())
		if err == nil && len(stored.ByName) == 0 {
			return errors.New("no sweep has seen the schedules")
		}
		return err
	})
	return c
}

// sweepAt runs several sweeps at once.
func sweepAt(t *testing.T, c *harness.Chute, at string) {
	t.Helper()
	now, err := time.Parse(time.RFC3339, at)
	expect.NoError(t, err)
	scheduler := *c.Local.App.Scheduler
	scheduler.Now = func() time.Time { return now }
	var sweeps sync.WaitGroup
	for range 3 {
		sweeps.Go(func() {
			if err := scheduler.Sweep(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	sweeps.Wait()
}

func status(t *testing.T, c *harness.Chute) schedules.Status {
	t.Helper()
	return harness.Decode[[]schedules.Status](t, c.Run("schedules", "-o", "json"))[0]
}

func TestOnlyTheLatestMissedTickRunsAndItsJobCanBeRetried(t *testing.T) {
	c := start(t, `
schedules:
  - name: yearly
    cron: "30 0 1 1 *"
    timeZone: Europe/Berlin
    job:
      image: alpine
      env: {AT: "{{schedule.time}}"}
      outputs: {OUT: "gs://reports/{{schedule.date}}/at.txt"}
      script: printf %s "$AT" > "$OUT"
`)
	expect.Equal(t, "the last job of a new schedule", status(t, c).Last.JobID, "")
	sweepAt(t, c, "2090-06-01T00:00:00Z")
	sweepAt(t, c, "2090-06-01T00:01:00Z")
	first := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "source", first.Source, api.Source{Type: api.FromSchedule, Schedule: "yearly"})
	expect.Equal(t, "output", c.Read("gs://reports/2090-01-01/at.txt"), "2090-01-01T00:30:00+01:00")
	harness.Contains(t, c.Run("schedules"), "2090-01-01 00:30 CET", first.ID, "Succeeded", "2091-01-01 00:30 CET")
	c.AwaitEnd(strings.TrimSpace(c.Run("retry", first.ID)), api.Succeeded, api.ReasonCompleted)
}

func TestATickIsSkippedWhileARunGoesOn(t *testing.T) {
	c := start(t, `
schedules:
  - {name: slow, cron: "@yearly", job: {image: alpine, script: sleep 600}}
  - {name: eager, cron: "@yearly", overlap: allow, job: {image: alpine, script: sleep 600}}
`)
	harness.Contains(t, c.Try(1, "schedules", "run", "slo").Stderr, "there is no schedule")
	manual := strings.TrimSpace(c.Run("schedules", "run", "slow"))
	harness.Eventually(t, func() error {
		if status(t, c).Last.JobID != manual {
			return errors.New("the run is not shown")
		}
		return nil
	})
	sweepAt(t, c, "2090-01-01T00:00:00Z")
	sweepAt(t, c, "2091-01-01T00:00:00Z")
	harness.Contains(t, c.Run("schedules"), "2091-01-01 00:00 UTC, as "+manual+" had not ended (2 ticks in a row)")
	c.AwaitJobs(store.Filter{}, 3)

	c.Run("cancel", manual)
	c.Await(manual, func(r job.Record) bool { return r.State.Terminal() })
	sweepAt(t, c, "2091-01-01T00:01:00Z")
	expect.Equal(t, "the last job, once the skipped tick could run", status(t, c).Last.JobID, manual)
	sweepAt(t, c, "2092-01-01T00:00:00Z")
	expect.Equal(t, "the year of the last run", status(t, c).Last.At.Year(), 2092)
}

func TestAScheduleRunsAPipeline(t *testing.T) {
	c := start(t, `
schedules:
  - name: flow
    cron: "@yearly"
    job:
      image: alpine
      env: {DAY: "{{schedule.date}}"}
      steps:
        first: {script: 'test "$DAY" = 2090-01-01'}
        second: {needs: [first], script: "true"}
`)
	sweepAt(t, c, "2090-01-01T00:00:00Z")
	c.AwaitEnd(status(t, c).Last.JobID, api.Succeeded, api.ReasonCompleted)
}

func TestOnlyAnUnchangedScheduleOwesItsMissedTicks(t *testing.T) {
	now := time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC)
	state := job.ScheduleState{Timing: "@daily UTC", DecidedUntil: now.AddDate(0, 0, -3)}
	for cron, want := range map[string]bool{"@daily": true, "@hourly": false} {
		got, err := schedules.StatusOf(config.Schedule{Cron: cron}, state, now)
		expect.NoError(t, err)
		expect.Equal(t, cron+" is overdue", got.Overdue, want)
	}
}
