package store_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

// must ends the test with a panic, since a function cannot take both t and another call's two results.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func idsOf(records []job.Record) (all []string) {
	for _, r := range records {
		all = append(all, r.ID)
	}
	return all
}

func sorted(ids []string) []string { return slices.Sorted(slices.Values(ids)) }

// saveAll stores the jobs 0 to count-1, as change leaves them.
func (f fixture) saveAll(t *testing.T, count int, change func(n int, r *job.Record)) (all []job.Record) {
	t.Helper()
	for n := range count {
		r := record(n)
		change(n, r)
		expect.NoError(t, f.Save(t.Context(), r))
		all = append(all, *r)
	}
	return all
}

// saveLine puts the jobs 0 to 4 in the line of the queue a, and job 5 in that of a-b, whose keys sort before.
func (f fixture) saveLine(t *testing.T) []job.Record {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]"))
	expect.NoError(t, err)
	submission := intake.Parse("a.job.yaml", []byte("{image: alpine, script: work}"), "key")
	spec := submission.Record(cfg, "nonce", epoch).Spec
	return f.saveAll(t, 6, func(n int, r *job.Record) {
		r.Spec, r.Next.Target, r.Reason, r.Queue = spec, "batch", api.ReasonInLine, "a"
		if n == 5 {
			r.Queue = "a-b"
		}
	})
}

func TestALineIsReadAndCountedInOrder(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	line := f.saveLine(t)
	expect.Equal(t, "lines", must(f.Lines(ctx)), []string{"a-b", "a"})
	expect.Equal(t, "first", idsOf(must(f.NextLane(ctx, "a", nil, 2))), ids(0, 1))
	expect.Equal(t, "the next lane", idsOf(must(f.NextLane(ctx, "a", &line[1], 2))), nil)
	expect.Equal(t, "behind", idsOf(must(f.Behind(ctx, &line[2], 10))), ids(3, 4))
	expect.Equal(t, "ahead", must(f.Ahead(ctx, &line[3])), 3)
	expect.Equal(t, "waiting", must(f.CountWaiting(ctx, "a")), 5)
}

func TestJobsThatAreSetAsideComeBackByTheirSize(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	line := f.saveLine(t)
	cpus := func(amount int64) quota.Oversize { return quota.Oversize{Queue: "a", Resource: "cpu", Amount: amount} }
	memory := quota.Oversize{Queue: "a", Resource: "memory", Amount: 1 << 40}
	aside := []quota.OversizeJob{
		{Oversize: cpus(100), Record: line[0]}, {Oversize: cpus(9), Record: line[1]},
		{Oversize: cpus(10), Record: line[2]}, {Oversize: memory, Record: line[3]},
	}
	expect.NoError(t, f.SetAside(ctx, aside))
	expect.Equal(t, "setting aside again conflicts", errors.Is(f.SetAside(ctx, aside), job.ErrConflict), true)
	expect.Equal(t, "smallest", must(f.SmallestOversize(ctx)), []quota.Oversize{cpus(9), memory})
	expect.Equal(t, "lines", must(f.Lines(ctx)), []string{"a-b", "a"})
	expect.Equal(t, "waiting", must(f.CountWaiting(ctx, "a")), 5)
	first := must(f.LinePage(ctx, "a", "", 3))
	second := must(f.LinePage(ctx, "a", first.Next, 3))
	expect.Equal(t, "the pages of the line", idsOf(slices.Concat(first.Records, second.Records)), ids(0, 1, 2, 3, 4))
	expect.Equal(t, "their counts", []int64{first.Before, first.Total, second.Before, second.Total}, []int64{0, 5, 3, 5})
	expect.Equal(t, "after the last page", second.Next, "")

	expect.Equal(t, "put back below the smallest", must(f.PutBack(ctx, cpus(8), 10)), 0)
	expect.Equal(t, "put back within the limit", must(f.PutBack(ctx, cpus(10), 1)), 1)
	expect.Equal(t, "put back at the bound", must(f.PutBack(ctx, cpus(10), 10)), 1)
	expect.Equal(t, "in line", idsOf(must(f.NextLane(ctx, "a", nil, 10))), ids(1, 2, 4))
}

func TestACommitWithAStaleFenceWritesNothing(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	line := f.saveLine(t)
	for n := range 2 { // The first commit creates the fence, and the second updates it.
		fences := []job.AdmissionFence{must(f.AdmissionFence(ctx, "g"))}
		line[n].Reason, line[5].Reason = api.ReasonAccepted, api.ReasonAccepted
		expect.NoError(t, f.Commit(ctx, fences, line[n:n+1]))
		expect.Equal(t, "conflict", errors.Is(f.Commit(ctx, fences, line[5:]), job.ErrConflict), true)
	}
	expect.Equal(t, "waiting in a", must(f.CountWaiting(ctx, "a")), 3)
	expect.Equal(t, "waiting in a-b", must(f.CountWaiting(ctx, "a-b")), 1)
}

func TestDependentsAreFoundByWhatTheyAwait(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	awaits := [][]string{1: ids(0), 2: ids(1, 0), 3: ids(0, 1), 4: ids(1)}
	f.saveAll(t, len(awaits), func(n int, r *job.Record) { r.Awaits = awaits[n] })
	expect.Equal(t, "all", must(f.Dependents(ctx, id(0), false)), ids(3, 2, 1))
	expect.Equal(t, "first", must(f.Dependents(ctx, id(0), true)), ids(3, 1))
	expect.Equal(t, "none", must(f.Dependents(ctx, id(4), false)), nil)
}

func TestMoreDependenciesThanFitInAQueryAreSortedByOutcome(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	states := []api.State{api.Succeeded, api.Failed, api.Running, api.Cancelled, api.Queued, api.Succeeded}
	f.saveAll(t, len(states), func(n int, r *job.Record) { r.State = states[n] })
	var asked []string
	for n := range 400 {
		asked = append(asked, id(399-n))
	}
	succeeded, unsuccessful, err := f.Ended(ctx, asked)
	expect.NoError(t, err)
	expect.Equal(t, "succeeded", sorted(succeeded), ids(0, 5))
	expect.Equal(t, "unsuccessful", sorted(unsuccessful), ids(1, 3))
	expect.Equal(t, "live", must(f.CountLive(ctx, asked)), 2)
}

func TestUsageIsTheSameWhicheverSizesAreCounted(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	keys := []string{"a/cpu=1/used", "a/cpu=1/used", "a/cpu=1/pipelined", "a/cpu=10/used", "a-b/cpu=1/used"}
	f.saveAll(t, len(keys), func(int, *job.Record) {})
	for n, key := range keys {
		f.set(t, n, firestore.Update{Path: "holdKey", Value: key})
	}
	want := quota.Usage{Held: job.Amounts{job.ResourceJobs: 4, "cpu": 13}, CommonSizes: []string{"cpu=1"}}
	for _, common := range [][]string{nil, {"cpu=1"}, {"cpu=10", "cpu=1", "cpu=7"}} {
		expect.Equal(t, fmt.Sprint("usage with ", common), must(f.Usage(ctx, "a", common)), want)
	}
	usage := quota.UsageByStage{}
	usage.Add("used", job.Amounts{job.ResourceJobs: 3, "cpu": 12}, 1)
	usage.Add("pipelined", job.Amounts{job.ResourceJobs: 1, "cpu": 1}, 1)
	expect.Equal(t, "by stage", must(f.UsageByStage(ctx, "a")), usage)
}

func TestTriggersAreCountedAndTheirPausedJobsFound(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	f.saveAll(t, 6, func(n int, r *job.Record) {
		r.Source.Rule = []string{"even", "odd"}[n%2]
		if n >= 3 {
			r.Reason = api.ReasonPaused
		}
	})
	expect.Equal(t, "all since", must(f.CountSince(ctx, "", epoch.Add(time.Second))), 4)
	expect.Equal(t, "odd since", must(f.CountSince(ctx, "odd", epoch.Add(time.Second))), 2)
	triggers, _, err := f.Holding(ctx)
	expect.NoError(t, err)
	expect.Equal(t, "paused triggers", triggers, []string{"even", "odd"})
	expect.Equal(t, "paused", must(f.Paused(ctx, "odd", 10)), ids(3, 5))
}

func TestIDsAreFoundByPrefix(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	f.saveAll(t, 12, func(int, *job.Record) {})
	expect.Equal(t, "all", must(f.WithPrefix(ctx, "n1", 10)), ids(1, 10, 11))
	expect.Equal(t, "limited", must(f.WithPrefix(ctx, "n1", 2)), ids(1, 10))
	expect.Equal(t, "a whole id", must(f.WithPrefix(ctx, id(2), 2)), ids(2))
	expect.Equal(t, "none", must(f.WithPrefix(ctx, "m", 2)), nil)
}

func TestPagesOfSeveralConditionsPassThroughTies(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.saveAll(t, 9, func(n int, r *job.Record) {
		r.CreatedAt, r.State = epoch, []api.State{api.Queued, api.Running, api.Failed}[n%3]
	})
	filter := store.Filter{Queue: "default", States: []api.State{api.Queued, api.Failed}}
	var listed []string
	for after := new(store.Cursor); after != nil; {
		page := must(f.Page(t.Context(), filter, *after, 2))
		listed, after = append(listed, idsOf(page.Records)...), page.Next
	}
	expect.Equal(t, "listed", listed, ids(8, 6, 5, 3, 2, 0))
}

func TestAPeriodHasItsStartAndNotItsEnd(t *testing.T) {
	t.Parallel()
	f := start(t)
	at := func(n int) time.Time { return epoch.Add(time.Duration(n) * time.Hour) }
	f.saveAll(t, 7, func(n int, r *job.Record) { r.CreatedAt, r.State = at(n), api.Queued })
	for _, filter := range []store.Filter{{}, {Queue: "default"}, {Queue: "default", States: []api.State{api.Queued}}} {
		filter.Since, filter.Until = at(2), at(5)
		var listed []string
		for after := new(store.Cursor); after != nil; {
			page := must(f.Page(t.Context(), filter, *after, 2))
			listed, after = append(listed, idsOf(page.Records)...), page.Next
		}
		expect.Equal(t, "listed", listed, ids(4, 3, 2))
	}
}

func TestALeaseHasOneHolder(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	for n := range 2 { // The first save creates the lease, and the second updates it.
		winner := must(f.Lease(ctx, "k"))
		winner.Until = epoch.Add(time.Duration(n) * time.Minute)
		loser := winner
		expect.NoError(t, f.SaveLease(ctx, "k", &winner))
		expect.Equal(t, "conflict", errors.Is(f.SaveLease(ctx, "k", &loser), job.ErrConflict), true)
		expect.Equal(t, "stored", must(f.Lease(ctx, "k")), winner)
	}
}
