package sim

import (
	"context"
	"strings"
	"time"

	"github.com/chutejobs/chute/internal/control/reconcile"
	"github.com/chutejobs/chute/internal/job"
)

// deliver pushes a message as Pub/Sub does: at least once, in any order, and
// again until it is acknowledged.
func (w *world) deliver(handle func(context.Context) error, acknowledged func()) {
	var push func()
	push = func() {
		w.spawn(handle, func(err error) {
			if err != nil {
				w.after(10*time.Second+w.upTo(time.Minute), push)
				return
			}
			acknowledged()
		})
	}
	w.after(w.transit(), push)
	for w.strikes(w.faults.duplicate) {
		w.after(w.transit(), push)
	}
}

func (w *world) transit() time.Duration {
	if w.strikes(w.faults.delay) {
		return w.upTo(5 * time.Minute)
	}
	return w.latency()
}

func (w *world) hint(hint job.Hint) {
	if !w.strikes(w.faults.dropHint) {
		w.deliver(func(ctx context.Context) error { return w.reconciler.Reconcile(ctx, hint) }, func() {})
	}
}

// sweepEachMinute goes on for as long as anything can still happen.
func (w *world) sweepEachMinute() {
	isWaiting := func(r *job.Record) bool { return r.InLine() || r.IsHeld() || r.AwaitsPack() }
	if len(w.agenda) == 0 && len(w.store.due(epoch.Add(100*patience))) == 0 && len(w.store.find(isWaiting)) == 0 {
		return
	}
	w.after(time.Minute, w.sweepEachMinute)
	w.abandonStranded()
	w.resync()
	if w.mayPause() || len(w.store.find((*job.Record).IsHeld)) > 0 {
		w.spawn(w.reviewPauses, func(error) {})
	}
	if len(w.store.find((*job.Record).InLine)) > 0 {
		w.spawn(w.admitter.AdmitAll, func(error) {})
	}
	if len(w.store.find((*job.Record).AwaitsPack)) > 0 {
		w.spawn(w.packs.Revive, func(error) {})
	}
	if len(w.store.due(w.now)) > 0 {
		w.spawn(w.sweep, func(error) {})
	}
}

// sweep gives each due job a Sweeper of its own. A Sweeper reconciles its jobs in
// parallel goroutines, whose order would be Go's choice and not the seed's.
func (w *world) sweep(ctx context.Context) error {
	by := w.now
	ids, err := w.store.Due(ctx, by)
	for _, id := range ids {
		sweeper := reconcile.Sweeper{Reconciler: w.reconciler, Timers: oneJob(id)}
		w.spawn(func(ctx context.Context) error { return sweeper.Sweep(ctx, by) }, func(error) {})
	}
	return err
}

type oneJob string

func (id oneJob) Due(context.Context, time.Time, int) ([]string, error) {
	return []string{string(id)}, nil
}

// Enqueue gives each job a worker of its own.
func (w *world) Enqueue(_ context.Context, ids []string) error {
	return w.call(eventsService, "delegate "+strings.Join(ids, " "), func() error {
		for _, id := range ids {
			w.hint(job.Hint{JobID: id})
		}
		return nil
	})
}
