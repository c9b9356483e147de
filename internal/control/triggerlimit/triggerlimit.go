// Package triggerlimit pauses a trigger (a rule, or the job files) that has started too many jobs in an hour.
// That stops the loops which a check of the configuration cannot find.
//
// The count is taken on each sweep, so a trigger can exceed its limit by a minute's jobs.
package triggerlimit

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

const (
	window = time.Hour
	// freshFor is how long a process trusts its copy of the pauses.
	freshFor = 10 * time.Second
	// releaseLimit bounds the jobs that one sweep hands out for a trigger.
	releaseLimit = 5000
)

// Store keeps records and pauses.
type Store interface {
	Pauses(ctx context.Context) (map[string]job.Pause, error)
	SavePauses(ctx context.Context, pauses map[string]job.Pause) error
	// CountSince counts the jobs of a trigger, or all jobs for "", that were created after a time.
	CountSince(ctx context.Context, trigger string, since time.Time) (int64, error)
	// PausedTriggers returns the triggers of the jobs that are paused.
	PausedTriggers(ctx context.Context) ([]string, error)
	Paused(ctx context.Context, trigger string, limit int) ([]string, error)
}

// Guard holds what pausing needs. Every field is required.
type Guard struct {
	Store Store
	// Limits has the hourly limit of each trigger. One whose limit is zero is paused from its first job.
	Limits map[string]int64
	Now    func() time.Time
	Log    *slog.Logger

	known atomic.Pointer[reading]
}

type reading struct {
	pauses map[string]job.Pause
	at     time.Time
}

// IsPaused costs a read only every few seconds.
func (g *Guard) IsPaused(ctx context.Context, trigger string) (bool, error) {
	if g.isClosed(trigger) {
		return true, nil
	}
	known := g.known.Load()
	if known == nil || g.Now().Sub(known.at) > freshFor {
		pauses, err := g.Store.Pauses(ctx)
		if err != nil {
			return false, err
		}
		known = &reading{pauses, g.Now()}
		g.known.Store(known)
	}
	return known.pauses[trigger].Limit > 0, nil
}

func (g *Guard) isClosed(trigger string) bool {
	limit, isBounded := g.Limits[trigger]
	return isBounded && limit == 0
}

// Review pauses and resumes triggers, and returns the paused jobs that may now go on.
func (g *Guard) Review(ctx context.Context) (released []string, err error) {
	before, pausesErr := g.Store.Pauses(ctx)
	holding, holdingErr := g.Store.PausedTriggers(ctx)
	total, countErr := g.Store.CountSince(ctx, "", g.Now().Add(-window))
	if err := errors.Join(pausesErr, holdingErr, countErr); err != nil {
		return nil, err
	}
	after := map[string]job.Pause{}
	for trigger, limit := range g.Limits {
		if g.isClosed(trigger) {
			continue
		}
		after[trigger], err = g.review(ctx, trigger, before[trigger], total > limit, slices.Contains(holding, trigger))
		if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(after, func(_ string, p job.Pause) bool { return p == job.Pause{} })
	if !maps.Equal(before, after) {
		if err := g.Store.SavePauses(ctx, after); err != nil {
			return nil, err
		}
	}
	g.known.Store(&reading{after, g.Now()})
	for _, trigger := range holding {
		if after[trigger].Limit == 0 && !g.isClosed(trigger) {
			ids, pausedErr := g.Store.Paused(ctx, trigger, releaseLimit)
			released = append(released, ids...)
			err = errors.Join(err, pausedErr)
		}
	}
	return released, err
}

func (g *Guard) review(ctx context.Context, trigger string, before job.Pause, mayBePast, holding bool) (job.Pause, error) {
	now, count := g.Now(), int64(0)
	if mayBePast {
		var err error
		since := slices.MaxFunc([]time.Time{now.Add(-window), before.CountsFrom}, time.Time.Compare)
		if count, err = g.Store.CountSince(ctx, trigger, since); err != nil {
			return before, err
		}
	}
	after := next(before, g.Limits[trigger], count, holding, now)
	if before.Limit == 0 && after.Limit > 0 {
		g.Log.ErrorContext(ctx, "paused a trigger that is past its maxPerHour",
			"trigger", trigger, "jobs", count, "maxPerHour", after.Limit)
	}
	return after, nil
}

// next never resumes a trigger that holds jobs merely because time has passed: a loop would start again.
func next(p job.Pause, limit, count int64, holding bool, now time.Time) job.Pause {
	switch {
	case p.Limit == 0 && count > limit:
		return job.Pause{Limit: limit, Held: holding, CountsFrom: p.CountsFrom}
	case p.Limit == 0 && now.Sub(p.CountsFrom) < window:
		return p
	case p.Held && !holding:
		return job.Pause{CountsFrom: now}
	case p.Limit == 0, count <= limit && (limit > p.Limit || !holding):
		return job.Pause{}
	}
	p.Held = holding
	return p
}
