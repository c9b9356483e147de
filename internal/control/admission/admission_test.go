package admission_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/admission"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/test/expect"
)

func TestLanesAreMergedByPriorityAndArrival(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"jobs": 4, "l4": 2})
	ids := f.save(
		f.waiting(1000), f.waiting(1000, l4(1)), f.waiting(1000, l4(2)), f.waiting(1000, l4(1)),
		f.waiting(1000), f.waiting(1000), f.waiting(1000, priority(9)),
	)
	expect.Equal(t, "admitted", f.sweep(), []string{ids[6], ids[0], ids[1], ids[4]})
	expect.Equal(t, "admitted to a full queue", f.sweep(), nil)
}

func TestALongLineIsAdmittedInSeveralCommits(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"jobs": 230})
	ids := f.save(times(250, func(int) job.Record { return f.waiting(1000) })...)
	expect.Equal(t, "admitted", f.sweep(), ids[:230])
}

func TestALimitOfZeroHoldsJobsUntilItIsRaised(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"jobs", "cpu", "memory", "l4"} {
		f := start(t, quota.Limits{resource: 0})
		ids := f.save(f.waiting(1000, l4(1)), f.waiting(1000, l4(1)))
		expect.Equal(t, "writes with no "+resource, f.costOfIdleSweep().Writes, 0)
		f.limits[resource] = 1 << 40
		expect.Equal(t, "admitted with more "+resource, f.sweep(), ids)
	}
}

// overtaken lets something happen between a pass's count and its reading of the line.
type overtaken struct {
	admission.Store
	meanwhile func()
}

func (s *overtaken) Usage(ctx context.Context, name string, common []string) (quota.Usage, error) {
	usage, err := s.Store.Usage(ctx, name, common)
	if meanwhile := s.meanwhile; meanwhile != nil {
		s.meanwhile = nil
		meanwhile()
	}
	return usage, err
}

func TestACountThatAnotherAdmissionOvertookAdmitsNothing(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"jobs": 1})
	ids := f.save(f.waiting(1000), f.waiting(2000))
	other := *f.Admitter
	f.Store = &overtaken{f.store, func() { expect.NoError(t, other.Admit(t.Context(), team)) }}
	expect.Equal(t, "admitted", f.sweep(), ids[:1])
}

func TestRecordsThatCannotBeDecodedDoNotBlockTheirLine(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"jobs": 5})
	ids := f.save(times(12, func(int) job.Record { return f.waiting(1000) })...)
	damaged := []string{ids[0], ids[1], ids[2], ids[5], ids[7]}
	for _, id := range damaged {
		f.overwrite(id, "record", "{")
	}
	expect.Equal(t, "admitted", f.sweep(), []string{ids[3], ids[4], ids[6], ids[8], ids[9]})
	expect.Equal(t, "reported", slices.Compact(slices.Sorted(slices.Values(f.skipped))), damaged)
}

func TestARecordThatIsOutOfPlaceInItsLineIsSkipped(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"jobs": 5})
	ids := f.save(f.waiting(1000), f.waiting(1000))
	f.overwrite(ids[0], "waitKey", team+"/l4/misplaced")
	expect.Equal(t, "admitted", f.sweep(), ids[1:])
	expect.Equal(t, "reported", slices.Compact(f.skipped), ids[:1])
}

func TestALiveJobThatCannotBeDecodedKeepsItsCapacityAndNoMore(t *testing.T) {
	t.Parallel()
	f := start(t, quota.Limits{"jobs": 3})
	live, waiting := f.save(f.live(1000), f.live(1000)), f.save(f.waiting(1000), f.waiting(1000))
	f.overwrite(live[0], "record", "{")
	f.overwrite(live[1], "holdKey", team+"/cpu=%%/used")
	expect.Equal(t, "admitted", f.sweep(), waiting[:1])
}

// roomFor is a cluster with room for so many attempts.
type roomFor int

func (r *roomFor) Expect(job.Run) { *r-- }

func (r *roomFor) Reserve(job.Run) bool {
	*r--
	return *r >= 0
}

func (f *fixture) targetsOf(ids []string) (targets []string) {
	for _, id := range ids {
		record, err := f.store.Get(f.t.Context(), id)
		expect.NoError(f.t, err)
		targets = append(targets, record.Current().Target)
	}
	return targets
}

func TestWhatWasSentToAClusterCountsAgainstItsRoom(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	f.Survey = func(context.Context, job.Target) (backend.Room, error) { return new(roomFor(2)), nil }
	f.save(f.waiting(1000, firstOn("gke")))
	expect.Equal(t, "first targets", f.targetsOf(f.sweep()), []string{"gke"})
	f.save(f.waiting(1000, firstOn("gke")), f.waiting(1000, firstOn("gke")))
	expect.Equal(t, "later targets", f.targetsOf(f.sweep()), []string{"gke", "batch"})
}

func TestAJobThatIsLargerOnItsNextTargetGoesThereOnlyWithinTheLimits(t *testing.T) {
	t.Parallel()
	for name, larger := range map[string]job.Resources{
		"in CPU":          {MilliCPU: 4000},
		"in accelerators": {MilliCPU: 1000, Accelerator: job.Accelerator{Type: "l4", Count: 1}},
	} {
		f := start(t, quota.Limits{"cpu": 10_000, "l4": 2})
		f.Survey = func(context.Context, job.Target) (backend.Room, error) { return new(roomFor(0)), nil }
		onBatch := func(s *job.Spec) { s.Targets[1].Shapes = []job.Shape{{Machines: []job.Machine{{Resources: larger}}}} }
		f.save(times(3, func(int) job.Record { return f.waiting(1000, firstOn("gke"), onBatch) })...)
		expect.Equal(t, "the targets of jobs that are larger "+name, f.targetsOf(f.sweep()), []string{"batch", "batch", "gke"})
	}
}

func TestAPassCommitsBeforeItWaitsForAThirdCluster(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	ids := f.save(f.waiting(1000, firstOn("a")), f.waiting(1000, firstOn("b")), f.waiting(1000, firstOn("c")))
	var admittedBefore []int
	f.Survey = func(context.Context, job.Target) (backend.Room, error) {
		admittedBefore = append(admittedBefore, len(f.launched))
		return nil, errors.New("no answer")
	}
	expect.Equal(t, "admitted", f.sweep(), ids)
	expect.Equal(t, "admitted before each survey", admittedBefore, []int{0, 0, 2})
	record, err := f.store.Get(t.Context(), ids[0])
	expect.NoError(t, err)
	if !strings.Contains(strings.Join(record.Warnings, ""), "no answer") {
		t.Errorf("warnings = %q, want the cluster's error", record.Warnings)
	}
}

type launcherFunc func(ids []string)

func (l launcherFunc) Enqueue(_ context.Context, ids []string) error {
	l(ids)
	return nil
}

func TestALineThatWaitsForAClusterHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	f := start(t, nil)
	ids := f.save(f.waiting(1000, inQueue("a"), firstOn("silent")), f.waiting(1000, inQueue("b")))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	f.SlowLine = time.Millisecond
	f.Survey = func(ctx context.Context, _ job.Target) (backend.Room, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	var admitted []string
	f.Enqueuer = launcherFunc(func(ids []string) {
		admitted = ids
		cancel()
	})
	if err := f.AdmitAll(ctx); err == nil {
		t.Error("the line that was cut short gave no error")
	}
	expect.Equal(t, "admitted", admitted, ids[1:])
}
