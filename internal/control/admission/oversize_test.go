package admission_test

import (
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/test/expect"
)

func TestJobsTooLargeForALoweredLimitCostNothingMoreForBeingMany(t *testing.T) {
	t.Parallel()
	idleCost := func(n int) localfirestore.Counts {
		f := start(t, quota.Limits{"cpu": 2000})
		large := f.save(times(n, func(i int) job.Record { return f.waiting(4000 + int64(i)) })...)
		small := f.save(f.waiting(1000))
		expect.Equal(t, "admitted past them", f.sweep(), small)
		cost := f.costOfIdleSweep()
		t.Logf("%d jobs: %+v for each idle sweep", n, cost)

		waiting, err := f.store.CountWaiting(t.Context(), team)
		expect.NoError(t, err)
		expect.Equal(t, "waiting", waiting, int64(n))
		f.limits = nil
		expect.Equal(t, "admitted once the limit is gone", f.sweep(), large)
		return cost
	}
	few, many := idleCost(60), idleCost(600)
	expect.Equal(t, "the cost of 600", many, few)
	expect.Equal(t, "writes", many.Writes, 0)
}

func TestARaisedLimitGivesTheJobsThatNowFitTheirOldPlaces(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"cpu": 2000, "l4": 1})
	ids := f.save(f.waiting(20_000), f.waiting(9000), f.waiting(3000, l4(2)), f.waiting(3000))
	expect.Equal(t, "admitted", f.sweep(), nil)

	later := f.save(f.waiting(1000))
	f.limits["cpu"] = 9000
	expect.Equal(t, "admitted with just enough CPU", f.sweep(), ids[1:2])
	f.limits["cpu"] = 19_000
	expect.Equal(t, "admitted with more CPU", f.sweep(), []string{ids[3], later[0]})
	expect.Equal(t, "writes while two are still too large", f.costOfIdleSweep().Writes, 0)
	f.limits["l4"] = 2
	expect.Equal(t, "admitted with more GPUs", f.sweep(), ids[2:3])
}

func TestAJobThatIsCancelledWhileSetAsideStaysCancelled(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"cpu": 2000})
	ids := f.save(f.waiting(4000), f.waiting(4000))
	expect.Equal(t, "admitted", f.sweep(), nil)
	expect.NoError(t, f.cancel(ids[0]))
	f.limits["cpu"] = 8000
	expect.Equal(t, "admitted", f.sweep(), ids[1:])
	waiting, err := f.store.CountWaiting(t.Context(), team)
	expect.NoError(t, err)
	expect.Equal(t, "waiting", waiting, 0)
}
