package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chutejobs/chute/internal/control/reconcile"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

// dueJobs is a store in which the start of a job's id says how its reconcile goes.
type dueJobs struct {
	reconcile.Store
	due []string

	mu         sync.Mutex
	reconciled map[string]time.Time
	handedOn   []string
}

// slowCall is what an unreachable cluster makes of a reconcile.
const slowCall = 20 * time.Second

func (d *dueJobs) Due(context.Context, time.Time, int) ([]string, error) { return d.due, nil }

func (d *dueJobs) Get(ctx context.Context, id string) (job.Record, error) {
	switch kind, _, _ := strings.Cut(id, "-"); kind {
	case "slow":
		select {
		case <-time.After(slowCall):
		case <-ctx.Done():
			return job.Record{}, ctx.Err()
		}
	case "failing":
		return job.Record{}, errors.New("the store is down")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reconciled[id] = time.Now()
	return job.Record{}, job.ErrNotFound
}

func (d *dueJobs) Enqueue(_ context.Context, ids []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handedOn = append(d.handedOn, ids...)
	return nil
}

func sweeperOf(due ...string) (*reconcile.Sweeper, *dueJobs) {
	d := &dueJobs{due: due, reconciled: map[string]time.Time{}}
	r := &reconcile.Reconciler{Store: d, Enqueuer: d, Now: time.Now, Log: slog.New(slog.DiscardHandler)}
	return &reconcile.Sweeper{Reconciler: r, Timers: d, Budget: 10 * time.Second}, d
}

func slowJobs(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint("slow-", i))
	}
	return ids
}

func TestASweepKeepsToItsBudgetAndHandsOnTheRest(t *testing.T) {
	for _, n := range []int{50, 500} {
		synctest.Test(t, func(t *testing.T) {
			slow := slowJobs(n)
			sweeper, d := sweeperOf(append([]string{"quick-1"}, slow...)...)
			begun := time.Now()
			expect.NoError(t, sweeper.Sweep(t.Context(), begun))
			expect.Equal(t, "time taken", time.Since(begun), sweeper.Budget)
			expect.Equal(t, "handed on", slices.Sorted(slices.Values(d.handedOn)), slices.Sorted(slices.Values(slow)))
		})
	}
}

func TestSlowJobsDoNotStarveThoseBehindThem(t *testing.T) {
	for _, n := range []int{19, 199} {
		synctest.Test(t, func(t *testing.T) {
			sweeper, d := sweeperOf(append(slowJobs(n), "quick-1")...)
			begun := time.Now()
			expect.NoError(t, sweeper.Sweep(t.Context(), begun))
			expect.NoError(t, sweeper.Reconciler.ReconcileAll(t.Context(), d.handedOn))
			expect.Equal(t, "jobs reconciled", len(d.reconciled), n+1)
			if waited := d.reconciled["quick-1"].Sub(begun); waited >= slowCall {
				t.Errorf("behind %d slow jobs, a quick one waited %s", n, waited)
			}
		})
	}
}

func TestASweepStillReportsAFailureOfTheStore(t *testing.T) {
	sweeper, d := sweeperOf("failing-1", "quick-1")
	if err := sweeper.Sweep(t.Context(), time.Now()); err == nil || len(d.reconciled) != 1 {
		t.Errorf("Sweep() = %v after %d reconciles, want an error and 1", err, len(d.reconciled))
	}
}
