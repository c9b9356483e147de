package holds

import (
	"context"
	"errors"
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

const (
	// releaseLimit bounds the jobs that one sweep releases from one hold.
	releaseLimit = 5000
	// waitingLimit bounds the waiting jobs that a new hold looks at.
	waitingLimit = 20_000
	// batchJobs is how many records are read, and at most written, together.
	batchJobs = 100
)

// Released is what is left to do for the jobs that a review has released. Sweep would do it too, but later.
type Released struct {
	// IDs are to be reconciled.
	IDs []string
	// Rejoined is set if some job is back in its line, or waits for a pack again.
	Rejoined bool
}

// Review pauses and resumes triggers, and releases the jobs whose hold is no longer in force.
// That includes any which a worker held on an old copy of the holds.
func (k *Keeper) Review(ctx context.Context) (Released, error) {
	// The jobs are read first. A key that the holds then lack has been lifted, and is not merely new.
	triggers, keys, err := k.Store.Holding(ctx)
	if err != nil {
		return Released{}, err
	}
	holds, err := k.read(ctx)
	if err != nil {
		return Released{}, err
	}
	ids, err := k.reviewTriggers(ctx, holds.Triggers, triggers)
	released, errs := Released{IDs: ids}, []error{err}
	for _, key := range slices.DeleteFunc(keys, holds.HasKey) {
		errs = append(errs, k.release(ctx, key, &released))
	}
	return released, errors.Join(errs...)
}

// release goes by rank, so that no job is admitted ahead of one that it was behind.
func (k *Keeper) release(ctx context.Context, key string, released *Released) error {
	ids, err := k.Store.HeldBy(ctx, key, releaseLimit)
	if err != nil {
		return err
	}
	return k.applyHolds(ctx, ids, func(record *job.Record) {
		switch {
		case record.InLine() || record.AwaitsPack():
			released.Rejoined = true
		case !record.IsHeld():
			released.IDs = append(released.IDs, record.ID)
		}
	})
}

// holdWaiting only makes the waiting jobs say why they wait. One that it misses is held when its turn comes.
func (k *Keeper) holdWaiting(ctx context.Context) {
	ids, err := k.Store.Waiting(ctx, waitingLimit)
	if err == nil {
		err = k.applyHolds(ctx, ids, func(*job.Record) {})
	}
	if err != nil {
		k.Log.WarnContext(ctx, "some waiting jobs will show their hold only when their turn comes", "error", err)
	}
}

// applyHolds gives each of the jobs the hold that it has now, or none, and calls stored for each that changes.
func (k *Keeper) applyHolds(ctx context.Context, ids []string, stored func(*job.Record)) error {
	for batch := range slices.Chunk(ids, batchJobs) {
		err := job.ErrConflict
		for try := 0; try < maxConflicts && errors.Is(err, job.ErrConflict); try++ {
			err = k.applyToBatch(ctx, batch, stored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) applyToBatch(ctx context.Context, ids []string, stored func(*job.Record)) error {
	found, err := k.Store.GetAll(ctx, ids)
	if err != nil {
		return err
	}
	var changed []job.Record
	for _, id := range ids {
		record := found[id]
		if !record.InLine() && !record.AwaitsPack() && record.HeldBy == "" {
			continue
		}
		hold, err := k.Of(ctx, &record)
		if err != nil {
			return err
		}
		if hold.Key != record.HeldBy {
			changed = append(changed, job.ApplyHold(record, hold, k.Now()))
		}
	}
	for len(changed) > 0 {
		n := job.FitCommit(changed, batchJobs)
		if err := k.Store.SaveAll(ctx, changed[:n]); err != nil {
			return err
		}
		for i := range n {
			stored(&changed[i])
		}
		changed = changed[n:]
	}
	return nil
}
