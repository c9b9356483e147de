package sim

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

const (
	floodRule = "flood"
	// boundRaisedAt is when the operator raises the rule's bound, long after its last upload.
	boundRaisedAt = 50 * time.Minute
)

func (s *store) Pauses(context.Context) (pauses map[string]job.Pause, _ error) {
	err := s.w.call(storeService, "pauses", func() error { pauses = maps.Clone(s.pauses); return nil })
	return pauses, err
}

func (s *store) SavePauses(_ context.Context, pauses map[string]job.Pause) error {
	return s.w.call(storeService, "save pauses", func() error { s.pauses = maps.Clone(pauses); return nil })
}

func (s *store) CountSince(_ context.Context, trigger string, since time.Time) (int64, error) {
	records, err := s.query("count "+trigger, func(r *job.Record) bool {
		return (trigger == "" || job.TriggerOf(r.Source) == trigger) && r.CreatedAt.After(since)
	})
	return int64(len(records)), err
}

func (s *store) PausedTriggers(context.Context) (triggers []string, _ error) {
	records, err := s.query("paused triggers", (*job.Record).IsPaused)
	for _, record := range records {
		triggers = append(triggers, job.TriggerOf(record.Source))
	}
	slices.Sort(triggers)
	return slices.Compact(triggers), err
}

func (s *store) Paused(_ context.Context, trigger string, _ int) (ids []string, _ error) {
	isHeld := func(r *job.Record) bool { return r.IsPaused() && job.TriggerOf(r.Source) == trigger }
	records, err := s.query("paused in "+trigger, isHeld)
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids, err
}

// mayPause spares the runs without uploads for the rule a review in each minute.
func (w *world) mayPause() bool {
	return slices.ContainsFunc(w.orders, func(o *order) bool { return o.byRule })
}

// raiseBound is a deployment. Workers that have begun keep the old bounds.
func (w *world) raiseBound() {
	w.note("the bound of the rule is raised")
	w.pauses.Limits = maps.Clone(w.pauses.Limits)
	w.pauses.Limits[floodRule] = 1000
}

func (w *world) reviewPauses(ctx context.Context) error {
	resumed, err := w.pauses.Review(ctx)
	if err != nil {
		return err
	}
	return w.reconciler.Enqueue(ctx, resumed)
}

// checkPause sees every write. A stalled sweep may undo a pause until the next, so only a calm run is held to it.
func (w *world) checkPause(before, after *job.Record) {
	if before.IsPaused() && len(after.Attempts) > 0 && w.elapsed() < boundRaisedAt && !w.stormy {
		w.violate(pauseHolds, "%s began before its rule's bound was raised", after.ID)
	}
}
