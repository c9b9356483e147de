package bench

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// usage is what Google would bill for.
type usage struct{ reads, writes, calls, messages, messageBytes float64 }

func usageOf(c *harness.Chute) usage {
	documents, traffic := c.Local.Firestore.Counts(), c.Local.PubSub.Counts()
	return usage{
		float64(documents.Reads),
		float64(documents.Writes),
		float64(traffic.Pushes),
		float64(traffic.Messages),
		float64(traffic.Bytes),
	}
}

func (u usage) per(n float64, before usage) usage {
	return usage{
		(u.reads - before.reads) / n, (u.writes - before.writes) / n, (u.calls - before.calls) / n,
		(u.messages - before.messages) / n, (u.messageBytes - before.messageBytes) / n,
	}
}

// List prices in us-central1, in dollars, without any free tier.
const (
	perRead, perWrite, perDelete = 0.03 / 1e5, 0.09 / 1e5, 0.01 / 1e5
	perCall                      = 0.40 / 1e6
	// perSecond is for an instance of 1 CPU and 1 GiB, as Terraform makes them.
	perSecond       = 0.000024 + 0.0000025
	perMessageByte  = 40.0 / (1 << 40)
	schedulerAMonth = 0.10
)

// dollars takes each call to have an instance to itself for one billing step, and each message to have one subscriber.
func (u usage) dollars() float64 {
	const billingStep, leastBytes = 0.1, 1000
	return u.reads*perRead + u.writes*perWrite + u.calls*(perCall+billingStep*perSecond) + 2*(u.messageBytes+u.messages*leastBytes)*perMessageByte
}

// runSteadily publishes ten jobs a second, and returns once nothing more is being done for them.
func runSteadily(b *testing.B, c *harness.Chute, jobs int) (perJob usage, published, announced *stamps) {
	b.Helper()
	published, announced = newStamps(), subscribe(b, c)
	before, ticks := usageOf(c), time.Tick(100*time.Millisecond)
	for i := range jobs {
		<-ticks
		publish(c, published, "alpine", i, 1)
	}
	announced.await(b, jobs)
	for _, topic := range []string{gcp.Batch, gcp.Wake, gcp.Sweep} {
		c.AwaitQuiet(topic)
	}
	return usageFor(b, c, store.Filter{}, jobs).per(float64(jobs), before), published, announced
}

// usageFor returns the usage so far, once the jobs that the filter selects are cleaned up.
func usageFor(b *testing.B, c *harness.Chute, filter store.Filter, jobs int) usage {
	b.Helper()
	total := usageOf(c)
	for _, record := range c.AwaitJobs(filter, jobs) {
		if record.ExpireAt.IsZero() {
			b.Fatalf("%s is not cleaned up, so the counts would be too low", record.ID)
		}
		// A state that passed between two looks is charged as if it had been seen.
		for _, state := range []api.State{api.Pending, api.Running} {
			if !slices.ContainsFunc(record.History, func(t api.Transition) bool { return t.State == state }) {
				total.reads, total.writes = total.reads+1, total.writes+1
			}
		}
	}
	return total
}

// The jobs last over a minute together, so that they are charged for a pass of Sweep.
const steadyJobs, jobLength = 600, 3 * time.Second

func BenchmarkUsageOnGKE(b *testing.B) {
	k := newCluster(b, 10, jobLength)
	access := k.Join(b)
	created, ended := newStamps(), podEnds(b, k, access.Namespace, "chute-job")
	k.FollowJobs(b, access.Namespace, func(seen *batchv1.Job) { created.mark(seen.Labels["chute-job"]) })
	perJob, published, announced := runSteadily(b, harness.Start(b, everyFeature(access), sweepAsDeployed), steadyJobs)
	report("writesPerJob", perJob.writes)
	report("readsPerJob", perJob.reads)
	reportSpread("publishToCreate", created.since(published))
	reportSpread("endToEvent", announced.since(ended))
	report("gkeDollarsPerMillionJobs", 1e6*(perJob.dollars()+perDelete))
	report("watcherDollarsPerBusyHour", 3600*perSecond)
}

// idler is a runner whose tasks do nothing for a while.
type idler time.Duration

func (idler) Notice() string { return "Tasks do nothing." }

func (d idler) Run(ctx context.Context, _ runner.Task) (int, error) {
	select {
	case <-time.After(time.Duration(d)):
		return 0, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func tasksTake(d time.Duration) func(*dev.Options) {
	return func(opts *dev.Options) { opts.Runner, opts.MaxTasks = idler(d), 100 }
}

func BenchmarkUsageOnBatch(b *testing.B) {
	perJob, _, _ := runSteadily(b, harness.Start(b, otherFeatures(), sweepAsDeployed, tasksTake(jobLength)), steadyJobs)
	report("batchWritesPerJob", perJob.writes)
	report("batchReadsPerJob", perJob.reads)
	report("batchDollarsPerMillionJobs", 1e6*(perJob.dollars()+perDelete))
}

func BenchmarkIdle(b *testing.B) {
	const minutes, jobs = 60, 20
	config := everyFeature(newCluster(b, 1, 0).Join(b))
	c := harness.Start(b, config, func(opts *dev.Options) { opts.SweepEvery = time.Hour })
	publisher(b, c)(jobs)
	c.AwaitQuiet(gcp.Wake)

	before := usageOf(c)
	var errs []error
	for minute := range minutes {
		errs = append(errs, c.Local.App.Sweep(b.Context(), app.Now().Add(time.Duration(minute)*time.Minute)))
	}
	expect.NoError(b, errors.Join(errs...))
	perMinute := usageOf(c).per(minutes, before)
	perMinute.calls++ // The scheduler's.
	report("idleReadsPerMinute", perMinute.reads)
	report("idleWritesPerMinute", perMinute.writes)
	report("idleDollarsPerMonth", 730*60*perMinute.dollars()+schedulerAMonth)
}
