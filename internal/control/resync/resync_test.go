package resync

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

type region struct {
	job.TargetSettings
	name string
}

func (r region) ListKey() string { return r.name }

// world is a store, a backend and a topic. A region without a listing fails.
type world struct {
	records  []job.Record
	listings map[string]map[string]job.Listed
	listed   []string
	enqueued []string
	minute   int64
}

func (w *world) add(id, where string, state api.State, replicas int) {
	r := job.Record{Spec: &job.Spec{
		Roles:   []job.Role{{Replicas: replicas}},
		Targets: []job.Target{{Name: where, Settings: region{name: where}}},
	}}
	r.ID, r.State, r.Attempts = id, state, []api.Attempt{{Number: 1, BackendName: id, Placement: api.Placement{Target: where}}}
	w.records = append(w.records, r)
}

func (w *world) InSlot(context.Context, job.Slot, time.Time) iter.Seq2[job.Record, error] {
	return func(yield func(job.Record, error) bool) {
		for _, record := range w.records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (w *world) ListLive(_ context.Context, target job.Target, _ job.Slot) (map[string]job.Listed, error) {
	w.listed = append(w.listed, target.Name)
	if listing, ok := w.listings[target.Name]; ok {
		return listing, nil
	}
	return nil, errors.New("429")
}

func (w *world) Enqueue(_ context.Context, ids []string) error {
	w.enqueued = append(w.enqueued, ids...)
	return nil
}

func (w *world) resync(t *testing.T) {
	t.Helper()
	r := Resyncer{Store: w, Backends: w, Enqueuer: w, Log: slog.New(slog.DiscardHandler)}
	expect.NoError(t, r.Resync(t.Context(), time.Unix(w.minute*60, 0)))
}

func TestOnlyJobsWithNewsAreEnqueued(t *testing.T) {
	failing := job.Listed{Running: true, HasFailedTask: true}
	w := world{listings: map[string]map[string]job.Listed{
		"eu": {},
		"us": {
			"waits":    {},
			"started":  {Running: true},
			"runs":     {Running: true},
			"requeued": {},
			"single":   failing,
			"group":    failing,
		},
	}}
	w.add("ended", "eu", api.Running, 1)
	w.add("waits", "us", api.Pending, 1)
	w.add("started", "us", api.Pending, 1)
	w.add("runs", "us", api.Running, 2)
	w.add("requeued", "us", api.Running, 1)
	w.add("single", "us", api.Running, 1)
	w.add("group", "us", api.Running, 2)
	w.resync(t)
	expect.Equal(t, "listings", w.listed, []string{"eu", "us"})
	expect.Equal(t, "enqueued", w.enqueued, []string{"ended", "started", "group"})
}

func TestAFailedListingCostsABoundedNumberOfReadsAndSparesOtherRegions(t *testing.T) {
	w := world{listings: map[string]map[string]job.Listed{"us": {}}}
	for i := range mostUnlisted + 1 {
		w.add(fmt.Sprint(i), "eu", api.Running, 1)
	}
	w.add("ended", "us", api.Running, 1)
	w.resync(t)
	expect.Equal(t, "enqueued last", w.enqueued[mostUnlisted-1:], []string{fmt.Sprint(mostUnlisted - 1), "ended"})
}

func TestEveryJobIsReadInTurnWhileListingsFail(t *testing.T) {
	var w world
	var all []string
	for i := range 2*mostUnlisted + 1 {
		all = append(all, fmt.Sprint(i))
		w.add(all[i], "eu", api.Running, 1)
	}
	for _, w.minute = range []int64{5, 17, 29} {
		w.resync(t)
	}
	expect.Equal(t, "enqueued", w.enqueued, all)
}

func TestNoBackendIsCalledWithoutJobs(t *testing.T) {
	var w world
	w.resync(t)
	expect.Equal(t, "listings", len(w.listed), 0)
}
