package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var packedFiles = flag.Int("files", 10_000, "how many files to send through packs in each trial")

const (
	packParallel = 4
	copyRule     = `rules:
  - name: copy
    match: "in/*"
    job:
      image: alpine
      pack: {size: 500, parallel: 4}
      outputs: {OUT: "gs://chute-results/{{object.name}}"}
      script: cp "$CHUTE_PAYLOAD" "$OUT"
`
)

// Cloud Storage's list prices for a call that writes or lists, and for one that reads.
const perClassA, perClassB = 0.005 / 1000, 0.0004 / 1000

// BenchmarkPacks reports the counts and costs of its last trial.
func BenchmarkPacks(b *testing.B) {
	const trials = 3
	keepDataInMemory(b)
	bare := onNewCluster(b, "bare", bareLoop)
	barePerJob := func() time.Duration { return bare() / throughputJobs }
	packedPerJob := func() (took time.Duration) {
		b.Run("packed", func(b *testing.B) { took = runPacked(b) })
		return took / time.Duration(*packedFiles)
	}
	times := alternate(b, trials, barePerJob, packedPerJob)
	report("packedJobsPerSecond", 1/percentile(times[1], 50).Seconds())
	reportRatio("packedRatio", times[0], times[1])
}

// runPacked returns the time from the first upload to the last completion event.
func runPacked(b *testing.B) time.Duration {
	b.Helper()
	files := float64(*packedFiles)
	c := harness.Start(b, copyRule, sweepAsDeployed, func(opts *dev.Options) { opts.AgentAtStart = true })
	announced, before, callsBefore := subscribe(b, c), usageOf(c), c.Local.Storage.Calls()
	content := strings.Repeat("x", 1<<10)
	var uploads errgroup.Group
	uploads.SetLimit(16)
	begun := time.Now()
	for i := range *packedFiles {
		uploads.Go(func() error {
			c.Upload(fmt.Sprint("gs://chute-inbox/in/", i), content)
			return nil
		})
	}
	expect.NoError(b, uploads.Wait())
	took := announced.await(b, *packedFiles).Sub(begun)
	for _, topic := range []string{gcp.Uploads, gcp.Batch, gcp.Wake, gcp.Sweep} {
		c.AwaitQuiet(topic)
	}
	perJob := usageOf(c).per(files, before)
	// The uploads themselves are the user's.
	storageCalls := float64(c.Local.Storage.Calls()-callsBefore)/files - 1

	records, launches := c.AwaitJobs(store.Filter{}, *packedFiles), map[string]bool{}
	for _, record := range records {
		if record.ExpireAt.IsZero() {
			b.Fatalf("%s is not cleaned up, so the counts would be too low", record.ID)
		}
		for _, attempt := range record.Attempts {
			launches[attempt.BackendName] = true
		}
	}
	expect.Equal(b, "a copy", c.Read("gs://chute-results/in/0"), content)
	launchesPerJob := float64(len(launches)) / files
	report("packedLaunchesPerJob", launchesPerJob)
	report("packedWritesPerJob", perJob.writes)
	report("packedReadsPerJob", perJob.reads)
	reportPackedCost(&records[0], perJob, storageCalls, launchesPerJob)
	return took
}

// reportPackedCost prices a million files that each take a second, on machines that take 80 seconds to start.
func reportPackedCost(sample *job.Record, perJob usage, storageCalls, launchesPerJob float64) {
	const (
		jobSeconds, startSeconds = 1.0, 80.0
		// An agent lists its cancels every 2 seconds, and writes at most a report and a log each second.
		// Each report is a message, a call, a read of the pack and one from Cloud Storage.
		writesPerSecond = 2.5
	)
	perReport := usage{reads: 1, calls: 1, messages: 1}.dollars() + perClassB
	machineSeconds := jobSeconds / packParallel
	// The dispatcher includes a packer, which stays up for the hour that the million takes.
	dispatcher := 1e6*(perJob.dollars()+perDelete+machineSeconds*perReport) + 3600*perSecond
	// One call for each file reads it. Every other is taken to write.
	storage := 1e6 * (perClassB + (storageCalls-1)*perClassA + machineSeconds*writesPerSecond*perClassA)
	hourly := sample.Run(1).Machines[0].HourlyCost
	machines := 1e6 * (machineSeconds + launchesPerJob*startSeconds) * hourly / 3600
	report("packedDispatcherUsdPerMillion", dispatcher)
	report("packedStorageUsdPerMillion", storage)
	report("packedMachinesUsdPerMillion", machines)
	report("packedUsdPerMillion", dispatcher+storage+machines)
}
