package holds

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

const window = time.Hour

func (k *Keeper) isClosed(trigger string) bool {
	limit, isBounded := k.Limits[trigger]
	return isBounded && limit == 0
}

// reviewTriggers pauses and resumes triggers, and returns the paused jobs that may now go on. That stops the loops which
// a check of the configuration cannot find. It runs in each sweep, so a trigger can exceed its limit by a minute's jobs.
func (k *Keeper) reviewTriggers(
	ctx context.Context,
	before map[string]job.TriggerPause,
	holding []string,
) (released []string, _ error) {
	total, err := k.Store.CountSince(ctx, "", k.Now().Add(-window))
	if err != nil {
		return nil, err
	}
	after := map[string]job.TriggerPause{}
	for trigger, limit := range k.Limits {
		if k.isClosed(trigger) {
			continue
		}
		after[trigger], err = k.reviewTrigger(ctx, trigger, before[trigger], total > limit, slices.Contains(holding, trigger))
		if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(after, func(_ string, p job.TriggerPause) bool { return p == job.TriggerPause{} })
	if !maps.Equal(before, after) {
		replace := func(holds job.Holds) (job.Holds, bool) {
			holds.Triggers = after
			return holds, true
		}
		if _, err := k.update(ctx, replace); err != nil {
			return nil, err
		}
	}
	for _, trigger := range holding {
		if after[trigger].Limit == 0 && !k.isClosed(trigger) {
			ids, pausedErr := k.Store.Paused(ctx, trigger, releaseLimit)
			released = append(released, ids...)
			err = errors.Join(err, pausedErr)
		}
	}
	return released, err
}

func (k *Keeper) reviewTrigger(
	ctx context.Context,
	trigger string,
	before job.TriggerPause,
	mayBePast, holding bool,
) (job.TriggerPause, error) {
	now, count := k.Now(), int64(0)
	if mayBePast {
		var err error
		since := slices.MaxFunc([]time.Time{now.Add(-window), before.CountsFrom}, time.Time.Compare)
		if count, err = k.Store.CountSince(ctx, trigger, since); err != nil {
			return before, err
		}
	}
	after := next(before, k.Limits[trigger], count, holding, now)
	if before.Limit == 0 && after.Limit > 0 {
		k.Log.ErrorContext(ctx, "paused a trigger that is past its maxPerHour",
			"trigger", trigger, "jobs", count, "maxPerHour", after.Limit)
	}
	return after, nil
}

// next never resumes a trigger that holds jobs merely because time has passed: a loop would start again.
func next(p job.TriggerPause, limit, count int64, holding bool, now time.Time) job.TriggerPause {
	switch {
	case p.Limit == 0 && count > limit:
		return job.TriggerPause{Limit: limit, Since: now, Held: holding, CountsFrom: p.CountsFrom}
	case p.Limit == 0 && now.Sub(p.CountsFrom) < window:
		return p
	case p.Held && !holding:
		return job.TriggerPause{CountsFrom: now}
	case p.Limit == 0, count <= limit && (limit > p.Limit || !holding):
		return job.TriggerPause{}
	}
	p.Held = holding
	return p
}
