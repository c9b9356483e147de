package store_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/infra"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type fixture struct {
	*store.Store
	jobs *firestore.CollectionRef
	// server is nil on Google's emulator.
	server *localfirestore.Server
}

func TestTheSuitePassesOnGooglesFirestoreEmulator(t *testing.T) {
	t.Parallel()
	emulator.RerunOnFirestore(t)
}

func start(t *testing.T) fixture {
	t.Helper()
	if emulator.FirestoreChosen() {
		return connect(t, emulator.Firestore(t))
	}
	server, err := localfirestore.Start(0, filepath.Join(t.TempDir(), "db"), infra.FirestoreIndexes)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	f := connect(t, server.Addr())
	f.server = server
	return f
}

// connect uses a project that no other test has.
func connect(t *testing.T, addr string) fixture {
	t.Helper()
	project := "test-" + strings.ToLower(rand.Text()[:12])
	client, err := firestore.NewClientWithDatabase(t.Context(), project, "chute", gcp.EmulatorOptions(addr)...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return fixture{Store: store.New(client), jobs: client.Collection("jobs")}
}

func id(n int) string { return api.JobID(fmt.Sprint("n", n), "") }

// record returns a job that was created, and is due, n seconds after the epoch.
func record(n int) *job.Record {
	r := &job.Record{DueAt: epoch.Add(time.Duration(n) * time.Second)}
	r.ID, r.State, r.Queue, r.CreatedAt = id(n), api.Queued, "default", r.DueAt
	return r
}

func ids(numbers ...int) (all []string) {
	for _, n := range numbers {
		all = append(all, id(n))
	}
	return all
}

func (f fixture) list(t *testing.T, filter store.Filter, pageSize int) (all []string) {
	t.Helper()
	for r, err := range f.List(t.Context(), filter, pageSize) {
		expect.NoError(t, err)
		all = append(all, r.ID)
	}
	return all
}

func TestOnlyTheLatestCopyCanBeSaved(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	conflicts := func(what string, r job.Record) {
		t.Helper()
		if err := f.Save(ctx, &r); !errors.Is(err, job.ErrConflict) {
			t.Errorf("saving %s: %v, want %v", what, err, job.ErrConflict)
		}
	}
	current := record(1)
	expect.NoError(t, f.Save(ctx, current))
	stale, err := f.Get(ctx, id(1))
	expect.NoError(t, err)
	current.State = api.Running
	expect.NoError(t, f.Save(ctx, current))
	conflicts("a stale copy", stale)
	conflicts("a second new record", *record(1))
	got, err := f.Get(ctx, id(1))
	expect.NoError(t, err)
	expect.Equal(t, "stored", got, *current)

	_, err = f.jobs.Doc(id(1)).Delete(ctx)
	expect.NoError(t, err)
	conflicts("an expired record", got)
}

func TestAbsentJobs(t *testing.T) {
	t.Parallel()
	f := start(t)
	expect.NoError(t, f.Save(t.Context(), record(1)))
	for _, absent := range []string{id(2), "", "a/b"} {
		if _, err := f.Get(t.Context(), absent); !errors.Is(err, job.ErrNotFound) {
			t.Errorf("Get(%q) = %v, want %v", absent, err, job.ErrNotFound)
		}
	}
	got, err := f.GetAll(t.Context(), ids(2, 1, 1))
	expect.NoError(t, err)
	if len(got) != 1 || got[id(1)].ID != id(1) {
		t.Errorf("GetAll() = %v, want only %s", got, id(1))
	}
}

func TestDueMergesTheShards(t *testing.T) {
	t.Parallel()
	f := start(t)
	var want []string
	for n := range 40 {
		r := record(n)
		expect.NoError(t, f.Save(t.Context(), r))
		if n%10 == 0 {
			r.DueAt = time.Time{}
			expect.NoError(t, f.Save(t.Context(), r))
		} else if n <= 35 {
			want = append(want, r.ID)
		}
	}
	neverDue := record(40)
	neverDue.DueAt = time.Time{}
	expect.NoError(t, f.Save(t.Context(), neverDue))
	for _, limit := range []int{3, 100} {
		got, err := f.Due(t.Context(), record(35).DueAt, limit)
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint("up to ", limit), got, want[:min(limit, len(want))])
	}
}

func TestListFiltersNewestFirst(t *testing.T) {
	t.Parallel()
	f := start(t)
	long := strings.Repeat("x", 2000)
	for n, change := range []func(*job.Record){
		0: func(r *job.Record) { r.State, r.Labels = api.Failed, map[string]string{"team": "a", "note": long} },
		1: func(r *job.Record) { r.State, r.Queue = api.Running, "gpu" },
		2: func(r *job.Record) { r.Source.Rule, r.Labels = "thumbs", map[string]string{"team": "a"} },
		3: func(r *job.Record) { r.State, r.Queue, r.Labels = api.Failed, "gpu", map[string]string{"team": "b"} },
		4: func(r *job.Record) { r.State = api.Running },
	} {
		r := record(n)
		expect.NoError(t, f.Save(t.Context(), r))
		change(r)
		expect.NoError(t, f.Save(t.Context(), r))
	}
	expect.NoError(t, f.Save(t.Context(), new(job.EarlyCancel(id(5), epoch, job.DefaultRetention))))
	for name, tc := range map[string]struct {
		filter store.Filter
		want   []string
	}{
		"all":             {store.Filter{}, ids(4, 3, 2, 1, 0)},
		"a state":         {store.Filter{States: []api.State{api.Queued}}, ids(2)},
		"states":          {store.Filter{States: []api.State{api.Failed, api.Running, api.Failed}}, ids(4, 3, 1, 0)},
		"queue":           {store.Filter{Queue: "gpu"}, ids(3, 1)},
		"rule":            {store.Filter{Rule: "thumbs"}, ids(2)},
		"labels":          {store.Filter{Labels: map[string]string{"team": "a", "note": long}}, ids(0)},
		"label and state": {store.Filter{Labels: map[string]string{"team": "a"}, States: []api.State{api.Failed}}, ids(0)},
		"none":            {store.Filter{Queue: "gpu", Rule: "thumbs"}, nil},
	} {
		for _, pageSize := range []int{1, 2, 100} {
			expect.Equal(t, fmt.Sprint(name, " in pages of ", pageSize), f.list(t, tc.filter, pageSize), tc.want)
		}
	}
}

func TestListPagesThroughTies(t *testing.T) {
	t.Parallel()
	f := start(t)
	var want []string
	for n := range 20 {
		r := record(n)
		r.CreatedAt = epoch
		expect.NoError(t, f.Save(t.Context(), r))
		want = append(want, r.ID)
	}
	expect.Equal(t, "listed", slices.Sorted(slices.Values(f.list(t, store.Filter{}, 3))), slices.Sorted(slices.Values(want)))
}

func TestListReadsOnlyWhatIsAsked(t *testing.T) {
	emulator.StandInOnly(t, "counts")
	t.Parallel()
	f := start(t)
	for n := range 20 {
		expect.NoError(t, f.Save(t.Context(), record(n)))
	}
	before := f.server.Counts().Reads
	for _, err := range f.List(t.Context(), store.Filter{}, 3) {
		expect.NoError(t, err)
		break
	}
	expect.Equal(t, "reads for the first job", f.server.Counts().Reads-before, 3)
}

func TestTheMarkOfACountedCostStaysWithItsJob(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	first, ledger := record(1), new(job.NewLedger())
	expect.NoError(t, f.Save(ctx, first))
	expect.NoError(t, f.SaveLedger(ctx, ledger, []job.Record{*first}))
	counted := must(f.Get(ctx, id(1)))
	counted.Message = "finalized"
	expect.NoError(t, f.Save(ctx, &counted))
	expect.Equal(t, "the mark after a further write", must(f.Get(ctx, id(1))).Counted, true)

	replacement := record(1)
	replacement.Version = counted.Version
	expect.NoError(t, f.Save(ctx, replacement))
	err := f.SaveLedger(ctx, ledger, []job.Record{counted})
	expect.Equal(t, "marking the earlier job conflicts", errors.Is(err, job.ErrConflict), true)
	expect.Equal(t, "the mark of a job that took the id", must(f.Get(ctx, id(1))).Counted, false)
}
