package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

const (
	floodRule = "flood"
	// boundRaisedAt is when the operator raises the rule's bound, long after its last upload.
	boundRaisedAt = 50 * time.Minute
)

func (s *store) Holds(context.Context) (holds job.Holds, _ error) {
	err := s.w.call(storeService, "holds", func() error { holds = s.holds; return nil })
	return holds, err
}

func (s *store) SaveHolds(_ context.Context, holds job.Holds) error {
	return s.w.call(storeService, "save holds", func() error {
		if !holds.Version.Equal(s.holds.Version) {
			return job.ErrConflict
		}
		s.writes++
		s.holds, s.holds.Version = holds, epoch.Add(s.writes)
		return nil
	})
}

func (s *store) CountSince(_ context.Context, trigger string, since time.Time) (int64, error) {
	records, err := s.query("count "+trigger, func(r *job.Record) bool {
		return (trigger == "" || job.TriggerOf(r.Source) == trigger) && r.CreatedAt.After(since)
	})
	return int64(len(records)), err
}

func (s *store) Holding(context.Context) (triggers, keys []string, _ error) {
	records, err := s.query("holding", (*job.Record).IsHeld)
	for _, record := range records {
		if record.HeldBy == "" {
			triggers = append(triggers, job.TriggerOf(record.Source))
		} else {
			keys = append(keys, record.HeldBy)
		}
	}
	slices.Sort(triggers)
	slices.Sort(keys)
	return slices.Compact(triggers), slices.Compact(keys), err
}

func (s *store) Paused(_ context.Context, trigger string, _ int) ([]string, error) {
	return s.rankedIDs("paused in "+trigger, func(r *job.Record) bool {
		return r.IsHeld() && r.HeldBy == "" && job.TriggerOf(r.Source) == trigger
	})
}

func (s *store) HeldBy(_ context.Context, key string, _ int) ([]string, error) {
	return s.rankedIDs("held by "+key, func(r *job.Record) bool { return r.HeldBy == key && !s.w.sabotage.neverRelease })
}

func (s *store) Waiting(context.Context, int) ([]string, error) {
	return s.rankedIDs("waiting", func(r *job.Record) bool {
		return (r.InLine() || r.AwaitsPack()) && !s.w.sabotage.hideWaiting
	})
}

func (s *store) rankedIDs(what string, match func(*job.Record) bool) (ids []string, _ error) {
	records, err := s.query(what, match)
	slices.SortFunc(records, func(a, b job.Record) int { return strings.Compare(a.Rank(), b.Rank()) })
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
	w.holds.Limits = maps.Clone(w.holds.Limits)
	w.holds.Limits[floodRule] = 1000
}

func (w *world) reviewPauses(ctx context.Context) error {
	resumed, err := w.holds.Review(ctx)
	if err != nil {
		return err
	}
	return w.reconciler.Enqueue(ctx, resumed.IDs)
}

// checkPause sees every write. A stalled sweep may undo a pause until the next, so only a calm run is held to it.
func (w *world) checkPause(before, after *job.Record) {
	if before.IsHeld() && before.HeldBy == "" && len(after.Attempts) > 0 && w.elapsed() < boundRaisedAt && !w.stormy {
		w.violate(pauseHolds, "%s began before its rule's bound was raised", after.ID)
	}
}
