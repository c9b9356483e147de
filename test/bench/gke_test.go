package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// A side runs n jobs in a new namespace, and returns how long they took.
type side func(b *testing.B, c *cluster.Cluster, n int) time.Duration

// bare creates the smallest possible Jobs, and sees them complete.
func bare(b *testing.B, c *cluster.Cluster, n int) time.Duration {
	b.Helper()
	namespace, completed := c.Join(b).Namespace, newStamps()
	c.FollowJobs(b, namespace, func(seen *batchv1.Job) {
		if seen.Status.CompletionTime != nil {
			completed.mark(seen.Name)
		}
	})
	return createJobs(b, c, namespace, n, completed)
}

// bareToPodEnd takes the end from the pod as Chute does, without waiting for the Job controller.
func bareToPodEnd(b *testing.B, c *cluster.Cluster, n int) time.Duration {
	b.Helper()
	namespace := c.Join(b).Namespace
	return createJobs(b, c, namespace, n, podEnds(b, c, namespace, batchv1.JobNameLabel))
}

// podEnds stamps the pods that succeed, by one of their labels.
func podEnds(b *testing.B, c *cluster.Cluster, namespace, label string) *stamps {
	b.Helper()
	ended := newStamps()
	c.FollowPods(b, namespace, func(seen *corev1.Pod) {
		if seen.Status.Phase == corev1.PodSucceeded {
			ended.mark(seen.Labels[label])
		}
	})
	return ended
}

// createJobs creates 32 at a time, and returns how long it takes until all have ended.
func createJobs(b *testing.B, c *cluster.Cluster, namespace string, n int, ended *stamps) time.Duration {
	b.Helper()
	var creators errgroup.Group
	creators.SetLimit(32)
	begun := time.Now()
	for i := range n {
		name := fmt.Sprint("bare-", i)
		creators.Go(func() error {
			_, err := c.Batch.Jobs(namespace).Create(b.Context(), &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyNever,
					Containers:    []corev1.Container{{Name: "main", Image: "alpine", Command: []string{"true"}}},
				}}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	expect.NoError(b, creators.Wait())
	return ended.await(b, n).Sub(begun)
}

// throughChute publishes to a new installation, which has no watcher yet, and receives the completions.
func throughChute(b *testing.B, c *cluster.Cluster, n int) time.Duration {
	b.Helper()
	access := c.Join(b)
	chute := harness.Start(b, "targets:\n"+access.Target("gke"), sweepAsDeployed)
	announced := subscribe(b, chute)
	begun := time.Now()
	publish(chute, newStamps(), "alpine", 0, n)
	return announced.await(b, n).Sub(begun)
}

// compare gives each side a fresh cluster, and returns the median of its trials.
func compare(b *testing.B, jobs, trials int) (floor, podFloor, chute time.Duration) {
	b.Helper()
	measure := func(name string, run side) (median time.Duration) {
		b.Run(name, func(b *testing.B) {
			c := newCluster(b, 10, 0)
			bare(b, c, 1) // The controllers have started once this returns.
			var times []time.Duration
			for range trials {
				times = append(times, run(b, c, jobs))
			}
			median = percentile(times, 50)
		})
		return median
	}
	return measure("bare", bare), measure("bareToPodEnd", bareToPodEnd), measure("chute", throughChute)
}

func BenchmarkGKEThroughput(b *testing.B) {
	const jobs = 1000
	floor, podFloor, chute := compare(b, jobs, 1)
	report("bareJobsPerSecond", jobs/floor.Seconds())
	report("gkeJobsPerSecond", jobs/chute.Seconds())
	report("gkeThroughputRatio", floor.Seconds()/chute.Seconds())
	report("gkeThroughputRatioToPodEnd", podFloor.Seconds()/chute.Seconds())
}

func BenchmarkGKELatency(b *testing.B) {
	floor, podFloor, chute := compare(b, 1, 7)
	report("bareLatencyMs", milliseconds(floor))
	report("bareLatencyToPodEndMs", milliseconds(podFloor))
	report("gkeLatencyMs", milliseconds(chute))
	report("gkeLatencyRatio", chute.Seconds()/floor.Seconds())
}
