// Package schedules starts jobs at set times.
//
// A sweep first stores, on condition, whether a tick runs or is skipped, so that all sweeps agree. Any sweep
// then records the job of a tick that is to run, until one has seen that record. The job's id follows from the tick.
package schedules

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

const (
	// maxConflicts bounds the rereads of the schedules' state.
	maxConflicts = 5
	startsAtOnce = 16
)

// Store keeps the schedules' state, and reads their jobs.
type Store interface {
	retries.Reader
	Schedules(ctx context.Context) (job.Schedules, error)
	// SaveSchedules returns job.ErrConflict unless the version is the stored one.
	SaveSchedules(ctx context.Context, all job.Schedules) error
}

// Intake records the job of a run. It is safe to repeat.
type Intake interface {
	Schedule(ctx context.Context, run intake.Run) error
}

// Scheduler runs the schedules of a configuration. Every field is required.
type Scheduler struct {
	Schedules []config.Schedule
	Store     Store
	Intake    Intake
	Now       func() time.Time
	Log       *slog.Logger
}

// Sweep starts the jobs that are due. Between ticks it reads once, and without schedules not at all.
func (s *Scheduler) Sweep(ctx context.Context) error {
	runs, err := s.Due(ctx)
	if err != nil || len(runs) == 0 {
		return err
	}
	errs := parallel.Each(ctx, parallel.Limit{Calls: startsAtOnce}, runs, s.Intake.Schedule)
	// This notes the new records at once, since they may have expired before a sweep that follows an outage.
	_, err = s.Due(ctx)
	return errors.Join(append(errs, err)...)
}

// Due decides the ticks that have come, and returns those that are to run and have no job yet.
func (s *Scheduler) Due(ctx context.Context) (runs []intake.Run, _ error) {
	if len(s.Schedules) == 0 {
		return nil, nil
	}
	before, after, err := s.update(ctx, s.decideAll)
	if err != nil {
		return nil, err
	}
	for _, schedule := range s.Schedules {
		state := after[schedule.Name]
		if state.Starting {
			runs = append(runs, intake.Run{Schedule: schedule.Name, At: state.LastTick.At})
		}
		if state.Skips > before[schedule.Name].Skips {
			s.Log.WarnContext(ctx, fmt.Sprintf("the schedule %s skips its tick of %s, since this job has not ended",
				schedule.Name, state.LastSkip.At.Format(time.RFC3339)), logwriter.JobID, state.LastSkip.JobID)
		}
	}
	return runs, nil
}

// RunNow starts a run that someone has asked for, whatever else runs. Later ticks can be skipped for it.
func (s *Scheduler) RunNow(ctx context.Context, run intake.Run) error {
	if err := s.Intake.Schedule(ctx, run); err != nil {
		return err
	}
	_, _, err := s.update(ctx, func(_ context.Context, stored states) (states, error) {
		next := states{}
		maps.Copy(next, stored)
		if state := next[run.Schedule]; run.At.After(state.LastManual.At) {
			state.LastManual = job.ScheduleRun{At: run.At, JobID: run.JobID()}
			next[run.Schedule] = state
		}
		return next, nil
	})
	return err
}

// states is by the schedule's name.
type states = map[string]job.ScheduleState

// update stores what change makes of the stored states, if that is different.
func (s *Scheduler) update(
	ctx context.Context, change func(context.Context, states) (states, error),
) (before, after states, _ error) {
	for conflicts := 0; ; conflicts++ {
		stored, err := s.Store.Schedules(ctx)
		if err != nil {
			return nil, nil, err
		}
		next, err := change(ctx, stored.ByName)
		if err == nil && !maps.Equal(next, stored.ByName) {
			err = s.Store.SaveSchedules(ctx, job.Schedules{ByName: next, Version: stored.Version})
		}
		if !errors.Is(err, job.ErrConflict) || conflicts == maxConflicts {
			return stored.ByName, next, err
		}
	}
}

// decideAll leaves out the schedules that the configuration no longer has.
func (s *Scheduler) decideAll(ctx context.Context, stored states) (states, error) {
	var (
		all []progress
		ids []string
	)
	now := s.Now()
	for _, schedule := range s.Schedules {
		p, err := progressOf(schedule, stored[schedule.Name], now)
		if err != nil {
			return nil, err
		}
		all, ids = append(all, p), append(ids, p.jobsToRead(now)...)
	}
	jobs, err := retries.Latest(ctx, s.Store, ids)
	if err != nil {
		return nil, err
	}
	next := states{}
	for _, p := range all {
		next[p.Name] = p.decide(jobs, now)
	}
	return next, nil
}
