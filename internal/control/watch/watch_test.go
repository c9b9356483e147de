package watch_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

var timing = watch.DefaultTiming()

// tick is how often a watcher checks its lease.
var tick = timing.Term / 10

// run gives a test a new world and a fake clock.
func run(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld()) })
}

// pass lets time go by, and then waits until the watcher has nothing more to do.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// call is one call of Watch.
type call struct {
	t    *testing.T
	done chan struct{}
	err  error
}

func (w *world) watch(t *testing.T, hint job.Hint) *call {
	c := &call{t: t, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.err = w.watcher().Watch(t.Context(), hint)
	}()
	synctest.Wait()
	return c
}

func (c *call) hasReturned() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *call) expectWatching() {
	c.t.Helper()
	if c.hasReturned() {
		c.t.Fatalf("Watch has returned %v, want it to go on", c.err)
	}
}

func (c *call) expectReturned() {
	c.t.Helper()
	if !c.hasReturned() {
		c.t.Fatal("Watch goes on, want it to have returned")
	}
	expect.NoError(c.t, c.err)
}

func TestTheLeaseIsKeptWhileAnAttemptLivesAndRunsOutAfterIt(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		first := w.watch(t, liveHint)
		for range 5 * timing.Term / time.Second {
			w.watch(t, liveHint).expectReturned()
			pass(time.Second)
		}
		first.expectWatching()
		expect.Equal(t, "watches", w.history().watches, 1)

		w.change(job.Observation{Phase: job.PhaseEnded})
		pass(timing.Term / 2)
		first.expectWatching()
		pass(timing.Term/2 + tick)
		first.expectReturned()
		expect.Equal(t, "wake-ups", len(w.history().wakeUps), 0)
	})
}

func TestALeaseThatIsAboutToRunOutIsTaken(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.leaseToAnother(timing.Term / 4)
		w.watch(t, liveHint).expectWatching()
		expect.Equal(t, "the lease's term", w.leaseLeft(), timing.Term)
	})
}

func TestAWatcherThatLosesItsLeaseStopsAndLeavesItAlone(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		c := w.watch(t, liveHint)
		w.leaseToAnother(time.Hour)
		pass(timing.Term)
		c.expectReturned()
		expect.Equal(t, "the other's lease", w.leaseLeft(), time.Hour-timing.Term)
		expect.Equal(t, "wake-ups", len(w.history().wakeUps), 0)
	})
}

func TestAtTheEndOfItsWindowAWatcherHandsOver(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		first := w.watch(t, liveHint)
		pass(timing.Window - tick)
		first.expectWatching()
		pass(2 * tick)
		first.expectReturned()
		expect.Equal(t, "wake-ups", w.history().wakeUps, []job.Hint{liveHint})

		w.watch(t, liveHint).expectWatching()
		expect.Equal(t, "reconciles, one by each watcher", len(w.history().reconciles), 2)
	})
}

func TestASlowFirstListKeepsTheLeaseForOneWindow(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.unlisted = true
		c := w.watch(t, liveHint)
		pass(timing.Window)
		c.expectWatching()
		pass(timing.Term + tick)
		c.expectReturned()
	})
}

func TestAForgedHintStartsNoWatch(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		for _, hint := range []job.Hint{
			{JobID: "unknown"},
			{JobID: jobID, Attempt: 3},
			{JobID: jobID, Attempt: -1},
			{JobID: jobID, Attempt: 1}, // Its target has no watcher.
		} {
			w.watch(t, hint).expectReturned()
		}
		expect.Equal(t, "watches", w.history().watches, 0)
		expect.Equal(t, "the lease", w.lease, job.Lease{})
	})
}

func TestAHintWithoutAnAttemptMeansTheLatest(t *testing.T) {
	run(t, func(t *testing.T, w *world) { w.watch(t, job.Hint{JobID: jobID}).expectWatching() })
}

func TestAnObjectThatIsNotNamedForAJobIsIgnored(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.watch(t, liveHint)
		w.changed("backup")
		synctest.Wait()
		expect.Equal(t, "reconciles, with the first", len(w.history().reconciles), 1)
	})
}

func TestAnUnreachableBackendDoesNotFailTheWakeUp(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.watchErr = errors.New("no route")
		w.watch(t, liveHint).expectReturned()
	})
}

func TestProgressIsThrottledAndANewPhaseIsNot(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		progress := func(phase job.Phase, succeeded int) job.Observation {
			return job.Observation{Phase: phase, Counts: map[string]api.Counts{"": {Succeeded: succeeded}}}
		}
		w.seen = progress(job.PhaseRunning, 0)
		w.watch(t, liveHint)
		for succeeded := range 10 {
			pass(100 * time.Millisecond)
			w.change(progress(job.PhaseRunning, succeeded+1))
		}
		pass(1500 * time.Millisecond)
		w.change(progress(job.PhaseEnded, 11))
		w.change(progress(job.PhaseEnded, 11))
		pass(10 * time.Second)
		expect.Equal(t, "reconciles", w.history().reconciles, []reconcile{
			{0, progress(job.PhaseRunning, 0)},
			{2 * time.Second, progress(job.PhaseRunning, 10)},
			{2500 * time.Millisecond, progress(job.PhaseEnded, 11)},
		})
	})
}

func TestAChangeThatAltersNothingCostsNoReconcile(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.watch(t, liveHint)
		pass(time.Minute)
		w.change(running)
		pass(time.Minute)
		expect.Equal(t, "reconciles", w.history().reconciles, []reconcile{{0, running}})
	})
}

func TestAFailedReconcileIsTriedAgainWithBackoff(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.failingReconciles = 2
		w.watch(t, liveHint)
		pass(time.Minute)
		want := []reconcile{{0, running}, {200 * time.Millisecond, running}, {600 * time.Millisecond, running}}
		expect.Equal(t, "reconciles", w.history().reconciles, want)
	})
}

func TestLaunchesInQuickSuccessionShareAWakeUp(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		waker := &watch.Waker{Watcher: w.watcher()}
		waker.Launched(t.Context(), w.record.Run(1))
		expect.Equal(t, "wake-ups for a target without a watcher", len(w.history().wakeUps), 0)
		waker.Launched(t.Context(), w.record.Run(2))
		waker.Launched(t.Context(), w.record.Run(2))
		expect.Equal(t, "wake-ups", w.history().wakeUps, []job.Hint{liveHint})
		pass(timing.Term / 3)
		waker.Launched(t.Context(), w.record.Run(2))
		expect.Equal(t, "wake-ups", w.history().wakeUps, []job.Hint{liveHint, liveHint})
	})
}

func TestReviveWakesEachWatcherThatIsNeeded(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		expect.NoError(t, w.watcher().Revive(t.Context()))
		expect.Equal(t, "wake-ups", w.history().wakeUps, []job.Hint{{JobID: jobID}})
	})
}
