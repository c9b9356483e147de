package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
)

// burst is what it took to run some requests that were published at once.
type burst struct {
	region
	elapsed time.Duration
	perJob  usage
}

// runBurst gives the requests a new region, whose Batch has room for all of their tasks.
func runBurst(b *testing.B, config string, taskLength time.Duration, requests []string) burst {
	b.Helper()
	r := startRegion(b, nil, config, tasksTake(taskLength), func(opts *dev.Options) { opts.MaxTasks = 1000 })
	announced := subscribe(b, r.Chute)
	before, begun := usageOf(r.Chute), time.Now()
	for some := range slices.Chunk(requests, 100) {
		var messages []*pubsubpb.PubsubMessage
		for _, request := range some {
			messages = append(messages, &pubsubpb.PubsubMessage{Data: []byte(request)})
		}
		r.Publish(gcp.Requests, messages...)
	}
	elapsed := announced.await(b, len(requests)).Sub(begun)
	r.settle()
	return burst{r, elapsed, usageFor(b, r.Chute, store.Filter{}, len(requests)).per(float64(len(requests)), before)}
}

func (r burst) reportUsage(prefix string) {
	report(prefix+"ReadsPerJob", r.perJob.reads)
	report(prefix+"WritesPerJob", r.perJob.writes)
}

func requestFor(key int, fields string) string {
	return fmt.Sprintf("key: k%d\nimage: alpine\ncommand: ['true']\n%s", key, fields)
}

func ofSizes(jobs, sizes int) (requests []string) {
	for i := range jobs {
		requests = append(requests, requestFor(i, fmt.Sprintf("resources: {cpu: 1, memory: %dMi}", 1024+i%sizes)))
	}
	return requests
}

func BenchmarkLimitedQueue(b *testing.B) {
	const (
		jobs, sizes, trials = 400, 200, 5
		neverFull           = "queues: {default: {limits: {jobs: 10000, cpu: 10000}}}"
	)
	var limited []burst
	times := alternate(b, trials,
		func() time.Duration { return runBurst(b, "", time.Second, ofSizes(jobs, sizes)).elapsed },
		func() time.Duration {
			limited = append(limited, runBurst(b, neverFull, time.Second, ofSizes(jobs, sizes)))
			return limited[len(limited)-1].elapsed
		})
	claims := map[string]bool{}
	for _, record := range limited[0].AwaitJobs(store.Filter{}, jobs) {
		record.Next = record.Current().Placement // An ended job has no next attempt to claim for.
		claims[fmt.Sprint(record.Claim())] = true
	}
	expect.Equal(b, "distinct sizes", len(claims), sizes)
	reportRatio("limitedQueueRatio", times[0], times[1])
	report("unlimitedQueueJobsPerSecond", jobs/percentile(times[0], 50).Seconds())
	median := slices.Index(times[1], percentile(times[1], 50))
	report("limitedQueueJobsPerSecond", jobs/times[1][median].Seconds())
	limited[median].reportUsage("limitedQueue")
}

// The tasks take no time, so the rate is that at which the queue turns its places over.
func BenchmarkFullQueue(b *testing.B) {
	const jobs, sizes = 300, 5
	full := runBurst(b, "queues: {default: {limits: {jobs: 20}}}", 0, ofSizes(jobs, sizes))
	report("fullQueueJobsPerSecond", jobs/full.elapsed.Seconds())
	full.reportUsage("fullQueue")
}

func BenchmarkAfter(b *testing.B) {
	const links, width = 30, 300
	chain := []string{requestFor(0, "")}
	for i := range links - 1 {
		chain = append(chain, requestFor(i+1, "after: ["+api.JobID("", fmt.Sprint("k", i))+"]"))
	}
	chained := runBurst(b, "", 0, chain)
	report("chainMsPerLink", milliseconds(chained.elapsed)/links)
	chained.reportUsage("chain")

	var parts, ids []string
	for i := range width {
		parts, ids = append(parts, requestFor(i, "")), append(ids, api.JobID("", fmt.Sprint("k", i)))
	}
	// The last job is sent first, so that it waits while all the others arrive and end.
	fanIn := runBurst(b, "", 0, slices.Insert(parts, 0, requestFor(width, "after: ["+strings.Join(ids, ", ")+"]")))
	var ends []time.Time
	for _, record := range fanIn.AwaitJobs(store.Filter{}, width+1) {
		ends = append(ends, record.FinishedAt)
	}
	slices.SortFunc(ends, time.Time.Compare)
	report("fanInLastLinkMs", milliseconds(ends[width].Sub(ends[width-1])))
	fanIn.reportUsage("fanIn")
}

func BenchmarkArrays(b *testing.B) {
	perArray := func(tasks int) usage {
		array := runBurst(b, "", time.Second, []string{requestFor(0, fmt.Sprintf("array: {count: %d}", tasks))})
		report(fmt.Sprint("arrayReadsAt", tasks), array.perJob.reads)
		report(fmt.Sprint("arrayWritesAt", tasks), array.perJob.writes)
		return array.perJob
	}
	few, many := perArray(10), perArray(1000)
	report("arrayReadsGrowth", many.reads/few.reads)
	report("arrayWritesGrowth", many.writes/few.writes)
}
