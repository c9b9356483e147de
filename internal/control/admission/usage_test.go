package admission_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/test/expect"
)

// serialReads counts the rounds of reads in a pass that admits one job. The calls after the first two, up to
// the given number, are held until all of them have been made, which shows that none waits for another.
func (f *fixture) serialReads(together int64) int64 {
	f.t.Helper()
	waiting := f.save(f.waiting(500))
	var calls atomic.Int64
	allMade := make(chan struct{})
	f.beforeRead.Store(new(func(ctx context.Context) {
		n := calls.Add(1) - 2
		if n == together {
			close(allMade)
		}
		if 0 < n && n < together {
			select {
			case <-allMade:
			case <-ctx.Done():
			}
		}
	}))
	defer f.beforeRead.Store(nil)
	f.launched = nil
	expect.NoError(f.t, f.Admit(f.t.Context(), team))
	expect.Equal(f.t, "admitted", f.launched, waiting)
	return calls.Load() - together + 1
}

func TestAPassMakesAsManySerialCallsForAnyNumberOfSizes(t *testing.T) {
	t.Parallel()
	measure := func(sizes int) (first, later int64) {
		f := start(t, quota.Limits{"jobs": 10_000})
		f.save(times(3*sizes, func(i int) job.Record { return f.live(1000 + int64(i%sizes)) })...)
		first, later = f.serialReads(1), f.serialReads(2*int64(sizes)+1)
		t.Logf("%d sizes: %d rounds of reads before the fence knows them, and %d after", sizes, first, later)
		return first, later
	}
	firstOfFew, laterOfFew := measure(20)
	firstOfMany, laterOfMany := measure(200)
	expect.Equal(t, "rounds in the first pass", firstOfMany, firstOfFew)
	expect.Equal(t, "rounds in a later pass", laterOfMany, laterOfFew)
}

func TestAFullQueueCostsTheSameHoweverManyJobsItHolds(t *testing.T) {
	t.Parallel()
	reads := func(n int) int64 {
		f := start(t, quota.Limits{"jobs": 10})
		f.save(times(n, func(i int) job.Record { return f.live(1000 + int64(i%2)) })...)
		f.save(f.waiting(1000))
		expect.Equal(t, "admitted", f.sweep(), nil)
		cost := f.costOfIdleSweep()
		expect.Equal(t, "writes", cost.Writes, 0)
		return cost.Reads
	}
	expect.Equal(t, "reads with 300 live jobs", reads(300), reads(30))
}

// An earlier version admits jobs and leaves the fence's sizes as they were, so they can be anything.
func TestUsageIsExactWhateverSizesTheFenceHas(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	random := rand.New(rand.NewPCG(1, 0))
	cpus, want := []int64{1, 10, 100, 1000, 1001, 2000, 10_000}, job.Amounts{}
	records := times(40, func(int) job.Record { return f.live(cpus[random.IntN(len(cpus))]) })
	records = append(records, job.Admit(f.waiting(1000, l4(2)), nil, epoch))
	for _, record := range records {
		want.Add(record.Claim(), 1)
	}
	f.save(records...)
	f.save(job.Admit(f.waiting(1000, inQueue(team+"-2")), nil, epoch))
	for range 30 {
		var common []string
		for range random.IntN(8) {
			cpu := append(cpus, 5, 99_000)[random.IntN(len(cpus)+2)]
			memory := []int{1 << 30, 1 << 30, 10}[random.IntN(3)]
			common = append(common, fmt.Sprintf("cpu=%d&jobs=1&memory=%d", cpu, memory))
		}
		usage, err := f.store.Usage(t.Context(), team, common)
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint("held, given ", common), usage.Held, want)
	}
}

func TestRacingAdmittersNeverPassALimitWhileJobsEnd(t *testing.T) {
	t.Parallel()
	const jobs, limit = 80, 12
	f := start(t, quota.Limits{"jobs": limit})
	ids := f.save(times(jobs, func(i int) job.Record { return f.waiting(1000 + int64(i*i%7)) })...)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var (
		mu             sync.Mutex
		live, admitted []string
	)
	f.Enqueuer = launcherFunc(func(ids []string) {
		mu.Lock()
		defer mu.Unlock()
		live, admitted = append(live, ids...), append(admitted, ids...)
		if len(live) > limit {
			t.Errorf("%d jobs are live", len(live))
		}
	})
	// A job leaves live before it ends, so that the list never holds more than the queue does.
	takeOldest := func() (id string, done bool) {
		mu.Lock()
		defer mu.Unlock()
		if len(live) > 0 {
			id, live = live[0], live[1:]
		}
		return id, len(admitted) >= jobs
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range 3 {
		workers.Go(func() error {
			for {
				if err := f.Admit(ctx, team); err != nil && !errors.Is(err, job.ErrConflict) {
					return err
				}
				switch id, done := takeOldest(); {
				case done:
					return nil
				case id != "":
					if err := f.cancel(id); err != nil {
						return err
					}
				}
			}
		})
	}
	expect.NoError(t, workers.Wait())
	expect.Equal(t, "admitted", slices.Sorted(slices.Values(admitted)), slices.Sorted(slices.Values(ids)))
}

func TestAnEmptyLineCostsOneReadHoweverManySizesAreLive(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"cpu": 1_000_000})
	f.save(times(30, func(i int) job.Record { return f.live(1000 + int64(i)) })...)
	before := f.server.Counts().Reads
	expect.NoError(t, f.Admit(t.Context(), team))
	expect.Equal(t, "reads", f.server.Counts().Reads-before, 1)
}
