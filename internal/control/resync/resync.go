// Package resync finds the changes whose notifications were lost. It compares records with a listing of
// their backend's live attempts, which costs one call for a page of jobs.
//
// A difference is only a hint to reconcile, so a listing that is stale or incomplete does no harm.
package resync

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// minAge spares short jobs the read of their records.
	minAge = 5 * time.Minute
	// listTimeout leaves a sweep the time to hand on what it found.
	listTimeout = 25 * time.Second
	// mostUnlisted bounds the jobs that are read one by one after a listing failed, since the backend may be overloaded.
	mostUnlisted = 1000
)

// Store finds records.
type Store interface {
	// InSlot yields the jobs of a slot that have a ListKey, and were created before the given time.
	InSlot(ctx context.Context, slot job.Slot, before time.Time) iter.Seq2[job.Record, error]
}

// Enqueuer has other workers reconcile jobs.
type Enqueuer interface {
	Enqueue(ctx context.Context, ids []string) error
}

// Resyncer holds what a resync needs. Every field is required.
type Resyncer struct {
	Store    Store
	Backends backend.Lister
	Enqueuer Enqueuer
	Log      *slog.Logger
}

// scope is the attempts that one listing should show.
type scope struct {
	target   job.Target
	expected []job.Expected
}

// Resync enqueues those jobs of this minute's slot whose records may be out of date.
// It writes nothing, and calls no backend on which the slot has no job.
func (r *Resyncer) Resync(ctx context.Context, now time.Time) error {
	slot := job.SlotAt(now)
	scopes, readErr := r.readScopes(ctx, slot, now.Add(-minAge))
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var stale []string
	for _, key := range slices.Sorted(maps.Keys(scopes)) {
		stale = append(stale, r.findStale(listCtx, now, scopes[key])...)
	}
	if len(stale) == 0 {
		return readErr
	}
	enqueueErr := r.Enqueuer.Enqueue(ctx, stale)
	return errors.Join(readErr, enqueueErr)
}

// readScopes returns what it has read, by ListKey, even with an error.
func (r *Resyncer) readScopes(ctx context.Context, slot job.Slot, before time.Time) (map[string]*scope, error) {
	scopes := map[string]*scope{}
	for record, err := range r.Store.InSlot(ctx, slot, before) {
		if err != nil {
			return scopes, err
		}
		key := record.ListKey()
		if scopes[key] == nil {
			scopes[key] = &scope{target: record.Run(len(record.Attempts)).Target}
		}
		scopes[key].expected = append(scopes[key].expected, record.Expected())
	}
	return scopes, nil
}

func (r *Resyncer) findStale(ctx context.Context, now time.Time, s *scope) (ids []string) {
	listing, err := r.Backends.ListLive(ctx, s.target, job.SlotAt(now))
	for _, attempt := range s.expected {
		if !attempt.IsIn(listing) {
			ids = append(ids, attempt.JobID)
		}
	}
	if err != nil {
		r.Log.WarnContext(ctx, "cannot list the live attempts", "target", s.target.Name, "unlisted", len(ids), "error", err)
		return portionAt(now, ids)
	}
	return ids
}

// portionAt picks other jobs at each of a slot's turns, so that all are read even if listings keep failing.
func portionAt(now time.Time, ids []string) []string {
	portions := slices.Collect(slices.Chunk(ids, mostUnlisted))
	if len(portions) == 0 {
		return nil
	}
	return portions[job.RoundAt(now)%int64(len(portions))]
}
