// Package holds keeps new attempts from beginning: while an operator has paused them, while their queue is over its
// budget, or while their trigger (a rule, or the job files) has started too many jobs in an hour.
//
// All holds are in one document, of which each process keeps a copy for a few seconds.
// Whoever would begin an attempt asks for the job's hold first.
package holds

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

const (
	// InForceAfter is how long a process trusts a copy of the holds that lets a job go on.
	InForceAfter = 10 * time.Second
	// LiftedAfter is how long it trusts one that holds a job.
	LiftedAfter = time.Second
	// maxConflicts bounds the writes that fail in a row. Each means that another worker made progress.
	maxConflicts = 10
)

// Store keeps records and holds.
type Store interface {
	Holds(ctx context.Context) (job.Holds, error)
	// SaveHolds returns job.ErrConflict unless their version is the stored one.
	SaveHolds(ctx context.Context, holds job.Holds) error
	// CountSince counts the jobs of a trigger, or all jobs for "", that were created after a time.
	CountSince(ctx context.Context, trigger string, since time.Time) (int64, error)
	// Holding returns the triggers, and the keys of other holds, that some job waits for.
	Holding(ctx context.Context) (triggers, keys []string, err error)
	// Paused returns jobs that wait for a trigger.
	Paused(ctx context.Context, trigger string, limit int) ([]string, error)
	// HeldBy returns the first jobs that wait for another hold. Those of a queue come by their rank.
	HeldBy(ctx context.Context, key string, limit int) ([]string, error)
	// Waiting returns up to limit jobs that are in some line, and as many that wait for a pack.
	Waiting(ctx context.Context, limit int) ([]string, error)
	// GetAll returns those of the records that exist, by id.
	GetAll(ctx context.Context, ids []string) (map[string]job.Record, error)
	// SaveAll stores all of the records, or returns job.ErrConflict if any has changed.
	SaveAll(ctx context.Context, records []job.Record) error
}

// Keeper holds what holding needs. Every exported field is required.
type Keeper struct {
	Store Store
	// Limits has the hourly limit of each trigger. One whose limit is zero is paused from its first job.
	Limits map[string]int64
	Now    func() time.Time
	Log    *slog.Logger

	known atomic.Pointer[reading]
}

type reading struct {
	holds job.Holds
	// at is from before the read, so a slow answer is not taken for a fresh one.
	at time.Time
}

var errSlowRead = errors.New("the holds were out of date by the time that they were read")

// Of returns the hold on a job. It costs a read only every few seconds.
func (k *Keeper) Of(ctx context.Context, record *job.Record) (job.Hold, error) {
	if trigger := record.LimitingTrigger(); k.isClosed(trigger) {
		return job.TriggerHold(trigger), nil
	}
	if known := k.known.Load(); known != nil {
		hold, age := known.holds.Of(record), k.Now().Sub(known.at)
		if age < LiftedAfter || age < InForceAfter && !hold.Holds() {
			return hold, nil
		}
	}
	began := k.Now()
	holds, err := k.read(ctx)
	if err == nil && k.Now().Sub(began) >= InForceAfter {
		err = errSlowRead
	}
	return holds.Of(record), err
}

func (k *Keeper) read(ctx context.Context) (job.Holds, error) {
	at := k.Now()
	holds, err := k.Store.Holds(ctx)
	if err == nil {
		k.known.Store(&reading{holds, at})
	}
	return holds, err
}

// update stores what edit returns, if edit reports a change. It starts again on a conflict.
func (k *Keeper) update(ctx context.Context, edit func(job.Holds) (job.Holds, bool)) (changed bool, _ error) {
	for range maxConflicts {
		at := k.Now()
		before, err := k.read(ctx)
		if err != nil {
			return false, err
		}
		after, changed := edit(before)
		if !changed {
			return false, nil
		}
		switch err := k.Store.SaveHolds(ctx, after); {
		case err == nil:
			k.known.Store(&reading{after, at})
			return true, nil
		case !errors.Is(err, job.ErrConflict):
			return false, err
		}
	}
	return false, fmt.Errorf("the holds changed %d times during one update", maxConflicts)
}

// ApplyOrder stores an operator's order, unless it has been seen or overtaken. After a resume, Review releases the jobs.
func (k *Keeper) ApplyOrder(ctx context.Context, order job.PauseOrder) error {
	changed, err := k.update(ctx, func(holds job.Holds) (job.Holds, bool) {
		order.At = k.Now()
		return holds.With(order)
	})
	switch {
	case err != nil:
		return err
	case changed && order.Paused:
		k.Log.WarnContext(ctx, "paused "+order.Name(), "by", order.By, "why", order.Reason)
	case changed:
		k.Log.InfoContext(ctx, "resumed "+order.Name(), "by", order.By)
	}
	if order.Paused {
		k.holdWaiting(ctx)
	}
	return nil
}

// SetOverBudget replaces the set of queues whose new attempts wait as OverBudget. Each has the message that its
// jobs show, and a held job keeps the one that it got first. The next Review releases those of a queue that is left out.
//
// It costs one read, and a write only for a change. With no queue over, now or at this process's last read, it is free.
// So call it in every sweep, also without budgets: that lifts the hold of one that has been removed.
func (k *Keeper) SetOverBudget(ctx context.Context, messages map[string]string) error {
	if known := k.known.Load(); len(messages) == 0 && known != nil && len(known.holds.OverBudget) == 0 {
		return nil
	}
	hasNew := false
	_, err := k.update(ctx, func(holds job.Holds) (job.Holds, bool) {
		for queue := range messages {
			if _, was := holds.OverBudget[queue]; !was {
				hasNew = true
			}
		}
		changed := !maps.Equal(holds.OverBudget, messages)
		holds.OverBudget = maps.Clone(messages)
		return holds, changed
	})
	if err == nil && hasNew {
		k.holdWaiting(ctx)
	}
	return err
}
