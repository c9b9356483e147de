package bench

import (
	"os"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/deployed"
	"github.com/chutejobs/chute/test/expect"
)

// parts names the processes that take part, by the first 15 bytes of their programs' names.
// This process has the simulated nodes and the benchmark's own clients, and for Chute the stand-ins too.
var parts = map[string]string{
	"function":        "Functions",
	"kube-apiserver":  "ApiServer",
	"etcd":            "Etcd",
	"kube-controller": "Controllers",
	"kube-scheduler":  "Scheduler",
}

// cpuSeconds returns what this process and its descendants have used so far, by part. It needs Linux.
func cpuSeconds(b *testing.B) map[string]float64 {
	b.Helper()
	all, err := procfs.AllProcs()
	expect.NoError(b, err)
	stats := map[int]procfs.ProcStat{}
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil { // Otherwise it has ended meanwhile.
			stats[stat.PID] = stat
		}
	}
	used := map[string]float64{"Benchmark": stats[os.Getpid()].CPUTime()}
	for _, stat := range stats {
		ancestor := stat.PPID
		for ancestor != 0 && ancestor != os.Getpid() {
			ancestor = stats[ancestor].PPID
		}
		if part, isPart := parts[stat.Comm]; isPart && ancestor != 0 {
			used[part] += stat.CPUTime()
		}
	}
	return used
}

// reportCPU counts until the Job controller has completed every Job, which is after either side has seen them end.
func reportCPU(b *testing.B, key string, c *cluster.Cluster, namespace string, run func(n int) time.Duration) {
	b.Helper()
	const jobs = 1000
	completed := newStamps()
	c.FollowJobs(b, namespace, func(seen *batchv1.Job) {
		if seen.Status.CompletionTime != nil {
			completed.mark(seen.Name)
		}
	})
	before := cpuSeconds(b)
	run(jobs)
	completed.await(b, jobs)
	var total float64
	for part, seconds := range cpuSeconds(b) {
		ms := (seconds - before[part]) * 1000 / jobs
		report(key+part, ms)
		total += ms
	}
	report(key, total)
}

// BenchmarkCPUPerJob runs the deployed functions in processes of their own, so that their time can be told from the stand-ins'.
func BenchmarkCPUPerJob(b *testing.B) {
	keepDataInMemory(b)
	b.Run("bare", func(b *testing.B) {
		c := newCluster(b, 10, 0)
		access := c.Join(b)
		run := bareLoop(b, c, access)
		reportCPU(b, "bareCpuMs", c, access.Namespace, run)
	})
	b.Run("chute", func(b *testing.B) {
		c := newCluster(b, 10, 0)
		access := c.Join(b)
		run := publisher(b, deployed.Start(b, everyFeature(access), sweepAsDeployed).Chute)
		reportCPU(b, "chuteCpuMs", c, access.Namespace, run)
	})
}
