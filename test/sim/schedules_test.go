package sim

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/schedules"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// scheduleStore writes on condition, as internal/gcp/store does.
type scheduleStore struct {
	*store
	stored job.Schedules
}

func (s *scheduleStore) Schedules(context.Context) (all job.Schedules, _ error) {
	err := s.w.call(storeService, "schedules", func() error {
		all = job.Schedules{ByName: maps.Clone(s.stored.ByName), Version: s.stored.Version}
		return nil
	})
	return all, err
}

func (s *scheduleStore) SaveSchedules(_ context.Context, all job.Schedules) error {
	return s.w.call(storeService, "save schedules", func() error {
		if !all.Version.Equal(s.stored.Version) {
			return job.ErrConflict
		}
		s.stored = job.Schedules{ByName: maps.Clone(all.ByName), Version: all.Version.Add(time.Second)}
		return nil
	})
}

// simulateTick has two sweeps in each minute meet one tick, whose job is the world's only order.
// With freshIDs the job's id does not follow from the tick.
func simulateTick(t *testing.T, s setup, freshIDs bool) *world {
	tick := epoch.Add(2 * time.Minute).UTC()
	cron := fmt.Sprint(tick.Minute(), tick.Hour(), " * * *")
	cfg, err := config.Parse("chute.yaml", fmt.Appendf(nil, "%s\nschedules: [{name: daily, cron: %q, job: {image: "+
		"docker.io/library/alpine:3, labels: {order: order0, content: original}}}]", configuration, cron))
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(cfg, s)
	w.addOrder(story{title: "a tick", fates: []fate{succeeds}, want: []ending{success(1)}}).key = ""
	state := &scheduleStore{store: w.store}
	state.stored.ByName = map[string]job.ScheduleState{"daily": {Timing: cron + " UTC", DecidedUntil: epoch}}
	scheduler := schedules.Scheduler{
		Schedules: cfg.Schedules, Store: state, Now: func() time.Time { return w.now }, Log: slog.New(slog.DiscardHandler),
	}
	start := func(run intake.Run) {
		if freshIDs {
			run.Token = fmt.Sprint(w.rand.Uint64())
		}
		w.spawn(func(ctx context.Context) error { return w.intake.Schedule(ctx, run) }, func(error) {})
	}
	// Scheduler.Sweep starts its runs in goroutines, whose order would be Go's choice and not the seed's.
	sweep := func(ctx context.Context) error {
		runs, err := scheduler.Due(ctx)
		for _, run := range runs {
			start(run)
		}
		return err
	}
	var eachMinute func()
	eachMinute = func() {
		if len(w.store.ids) == 0 {
			w.after(time.Minute, eachMinute)
		}
		w.spawn(sweep, func(error) {})
		w.spawn(sweep, func(error) {})
	}
	w.after(0, eachMinute)
	w.after(w.upTo(time.Minute), w.sweepEachMinute)
	for len(w.agenda) > 0 && w.elapsed() < patience {
		w.next()
	}
	w.checkEnd()
	return w
}

func TestATickHasOneJob(t *testing.T) {
	const rerun = "-run TestATickHasOneJob"
	for seed := uint64(1); seed <= 60/thinning; seed++ {
		requirePromises(t, simulateTick(t, setup{seed: seed, stormy: true}, false), rerun)
	}
	calm := simulateTick(t, setup{seed: 1}, false)
	for at := 1; at <= calm.crashPoints; at += thinning {
		requirePromises(t, simulateTick(t, setup{seed: 1, crashAt: at}, false), rerun)
	}
	broken := simulateTick(t, setup{seed: 1}, true)
	if !slices.ContainsFunc(broken.violations, func(v violation) bool { return v.promise == nothingDoubled }) {
		t.Error("ids that do not follow from the tick doubled no job")
	}
}
