package bench

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster/kubelet"
	"github.com/chutejobs/chute/test/deployed"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
	"github.com/chutejobs/chute/test/infra"
	"github.com/chutejobs/chute/test/ports"
)

// peakMiB is the most resident memory that a process has had. It needs Linux.
func peakMiB(b *testing.B, process *os.Process) float64 {
	b.Helper()
	proc, err := procfs.NewProc(process.Pid)
	expect.NoError(b, err)
	status, err := proc.NewStatus()
	expect.NoError(b, err)
	return float64(status.VmHWM) / (1 << 20)
}

// BenchmarkWatcherMemory takes the larger of two watchers: one that sees the jobs start, and one that finds them running.
func BenchmarkWatcherMemory(b *testing.B) {
	const jobs, perRound = 10_000, 500
	access := newCluster(b, jobs/100, 0).Join(b)
	// Sweep is another process. Its checks of so many jobs would only take the machine's time.
	in := deployed.Start(b, everyFeature(access), func(opts *dev.Options) { opts.SweepEvery = time.Hour })
	watcher := in.Functions["WatchGKE"]
	awaitRunning := func(least int) {
		harness.Eventually(b, func() error {
			running, _, err := in.Store.Count(b.Context(), store.Filter{States: []api.State{api.Running}})
			if err == nil && running < least {
				return fmt.Errorf("the watcher has seen %d jobs run", running)
			}
			return err
		})
	}
	for first := 0; first < jobs; first += perRound {
		publish(in.Chute, newStamps(), kubelet.ImageNeverExits, first, perRound)
		awaitRunning(first + perRound/2)
	}
	awaitRunning(jobs)
	first := peakMiB(b, watcher.Process())

	watcher.Kill()
	expect.NoError(b, watcher.Start())
	before, waker := usageOf(in.Chute), topics.NewPublisher(in.Cloud)
	harness.Eventually(b, func() error {
		// A wake-up takes effect once the old watcher's lease has ended.
		expect.NoError(b, waker.Wake(b.Context(), job.Hint{JobID: api.JobID("", "k0")}))
		if reads := usageOf(in.Chute).reads - before.reads; reads < jobs {
			return fmt.Errorf("the new watcher has looked at %v jobs at most", reads)
		}
		return nil
	})
	report("watcherMiB", max(first, peakMiB(b, watcher.Process())))
}

// firstAnswer starts a process, and returns how long it takes to acknowledge the event.
func firstAnswer(b *testing.B, command func(port int) *exec.Cmd, event string) time.Duration {
	b.Helper()
	addr, err := ports.Free()
	expect.NoError(b, err)
	cmd, begun := command(addr.Port), time.Now()
	expect.NoError(b, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }() // It reports the kill.
	for ticks := time.Tick(200 * time.Microsecond); ; <-ticks {
		req, err := http.NewRequestWithContext(b.Context(), http.MethodPost, "http://"+addr.String(), strings.NewReader(event))
		expect.NoError(b, err)
		reply, err := http.DefaultClient.Do(req)
		if errors.Is(err, syscall.ECONNREFUSED) && time.Since(begun) < time.Minute {
			continue
		}
		expect.NoError(b, err)
		if expect.NoError(b, reply.Body.Close()); reply.StatusCode != http.StatusNoContent {
			b.Fatalf("it answered %s", reply.Status)
		}
		return time.Since(begun)
	}
}

// The event is a real request, so the first answer comes once the job is recorded and sent to Batch.
func BenchmarkColdStart(b *testing.B) {
	in := deployed.Start(b, "targets: [{name: batch, batch: {region: us-central1}}]", sweepAsDeployed, tasksTake(time.Hour))
	empty := filepath.Join(b.TempDir(), "empty")
	infra.Run(b, ".", []string{"CGO_ENABLED=0"}, "go", "build", "-trimpath", "-ldflags=-w", "-o", empty, "./testdata/empty")
	var floor, chute []time.Duration
	const trials = 21
	for i := range trials {
		event := fmt.Sprintf(
			`{"message": {"messageId": "%d", "publishTime": "2026-01-02T03:04:05Z", "data": %q}}`,
			i,
			base64.StdEncoding.EncodeToString([]byte("image: alpine")),
		)
		floor = append(floor, firstAnswer(b, func(port int) *exec.Cmd {
			cmd := exec.Command(empty)
			cmd.Env = []string{"FUNCTION_TARGET=Empty", fmt.Sprint("PORT=", port)}
			return cmd
		}, event))
		chute = append(chute, firstAnswer(b, in.Functions["OnRequest"].Command, event))
		in.AwaitJobs(store.Filter{States: []api.State{api.Running}}, i+1)
	}
	report("emptyStartMs", milliseconds(percentile(floor, 50)))
	report("coldStartMs", milliseconds(percentile(chute, 50)))
	reportRatio("coldStartRatio", chute, floor)
}
