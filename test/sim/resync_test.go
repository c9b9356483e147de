package sim

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// longestSilence is how long a lost notification may go unnoticed once the faults have stopped.
const longestSilence = 18 * time.Minute

func (s *store) inSlot(slot job.Slot) []*job.Record {
	return s.find(func(r *job.Record) bool { return r.ListKey() != "" && job.SlotOf(r.ID) == slot })
}

func (s *store) InSlot(_ context.Context, slot job.Slot, before time.Time) iter.Seq2[job.Record, error] {
	return func(yield func(job.Record, error) bool) {
		var found []*job.Record
		if err := s.w.call(
			storeService,
			fmt.Sprint("slot ", slot),
			func() error { found = s.inSlot(slot); return nil },
		); err != nil {
			yield(job.Record{}, err)
			return
		}
		for _, record := range found {
			if record.CreatedAt.Before(before) && !yield(detach(record), nil) {
				return
			}
		}
	}
}

// ListLive may miss an object, as a listing does whose pages shift.
func (b *backend) ListLive(_ context.Context, target job.Target, slot job.Slot) (map[string]job.Listed, error) {
	listing := map[string]job.Listed{}
	err := b.w.call(backendService, "list "+target.Name, func() error {
		for _, o := range b.objects {
			if o.target == target.Name && job.SlotOf(o.JobID) == slot && o.Phase.Live() && !b.w.strikes(b.w.faults.dropHint) {
				listing[o.name] = job.Listed{Running: o.Phase == job.PhaseRunning, HasFailedTask: o.Outcome.Reason != ""}
			}
		}
		return nil
	})
	return listing, err
}

func (w *world) resync() {
	w.checkEndsAreNoticed()
	if now := w.now; !w.sabotage.neverResync && len(w.store.inSlot(job.SlotAt(now))) > 0 {
		w.spawn(func(ctx context.Context) error { return w.resyncer.Resync(ctx, now) }, func(error) {})
	}
}

func (w *world) checkEndsAreNoticed() {
	if w.elapsed() < stormLength+longestSilence {
		return
	}
	for _, o := range w.backend.objects {
		if o.Phase != job.PhaseEnded || o.vanished != stays || w.now.Sub(o.FinishedAt) < longestSilence {
			continue
		}
		if r := w.store.peek(o.JobID); r.ListKey() != "" && r.Current().BackendName == o.name {
			w.violate(recordIsTrue, "%s is still %s, %s after its end", o, r.State, w.now.Sub(o.FinishedAt))
		}
	}
}

func TestOnlyTheResyncNoticesASilentEndInTime(t *testing.T) {
	cfg := parseConfig(t)
	crowd := []story{{title: "crowd", copies: 5, fates: []fate{succeeds}}}
	for seed := uint64(1); seed <= 100; seed++ {
		requirePromises(t, simulate(cfg, setup{seed: seed, stormy: true, stories: crowd}), "-run "+t.Name())
		w := simulate(cfg, setup{seed: seed, stormy: true, stories: crowd, sabotage: sabotage{neverResync: true}})
		if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == recordIsTrue }) {
			return
		}
	}
	t.Error("every end was noticed in time without the resync")
}
