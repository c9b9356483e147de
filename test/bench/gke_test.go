package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"

	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// A side gets ready to use a namespace. The function that it returns runs n jobs there, and says how long they took.
type side func(b *testing.B, c *cluster.Cluster, access cluster.Access) (run func(n int) time.Duration)

// bareLoop creates the smallest possible Jobs, 32 at a time, and takes each one's end from its pod as Chute does.
// It has the same rights as Chute, since the API server spends less on an administrator's calls.
func bareLoop(b *testing.B, c *cluster.Cluster, access cluster.Access) func(int) time.Duration {
	b.Helper()
	client, err := batchclient.NewForConfig(access.Config())
	expect.NoError(b, err)
	ended := podEnds(b, c, access.Namespace, batchv1.JobNameLabel)
	return func(n int) time.Duration {
		var creators errgroup.Group
		creators.SetLimit(32)
		begun := time.Now()
		for i := range n {
			creators.Go(func() error {
				_, err := client.Jobs(access.Namespace).
					Create(b.Context(), smallestJob(fmt.Sprint("bare-", i)), metav1.CreateOptions{})
				return err
			})
		}
		expect.NoError(b, creators.Wait())
		return ended.await(b, n).Sub(begun)
	}
}

func smallestJob(name string) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: "alpine", Command: []string{"true"}}},
		}}},
	}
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

// throughChute uses a new installation, which has no watcher yet.
func throughChute(b *testing.B, _ *cluster.Cluster, access cluster.Access) func(int) time.Duration {
	b.Helper()
	return publisher(b, harness.Start(b, everyFeature(access), sweepAsDeployed))
}

// publisher returns a function that publishes n requests, and says how long it takes until their events have come.
func publisher(b *testing.B, chute *harness.Chute) func(n int) time.Duration {
	b.Helper()
	announced, sent := subscribe(b, chute), 0
	return func(n int) time.Duration {
		begun := time.Now()
		publish(chute, newStamps(), "alpine", sent, n)
		sent += n
		return announced.await(b, sent).Sub(begun)
	}
}

const throughputJobs = 1000

// onNewCluster times a side on a cluster that ends with the trial, so that nothing it leaves slows the next.
func onNewCluster(b *testing.B, name string, prepare side) func() time.Duration {
	b.Helper()
	return func() (took time.Duration) {
		b.Run(name, func(b *testing.B) {
			c := newCluster(b, 10, 0)
			took = prepare(b, c, c.Join(b))(throughputJobs)
		})
		return took
	}
}

func BenchmarkGKEThroughput(b *testing.B) {
	const trials = 3
	keepDataInMemory(b)
	times := alternate(b, trials,
		onNewCluster(b, "bare", bareLoop),
		onNewCluster(b, "chute", throughChute),
		onNewCluster(b, "driver", driverAlone),
	)
	report("bareJobsPerSecondToPodEnd", throughputJobs/percentile(times[0], 50).Seconds())
	report("gkeJobsPerSecond", throughputJobs/percentile(times[1], 50).Seconds())
	reportRatio("gkeThroughputRatioToPodEnd", times[0], times[1])
	reportRatio("gkeThroughputCeiling", times[0], times[2])
}

func BenchmarkGKELatency(b *testing.B) {
	const trials = 15
	keepDataInMemory(b)
	c := newCluster(b, 10, 0)
	oneJob := func(prepare side) func() time.Duration {
		return func() time.Duration { return prepare(b, c, c.Join(b))(1) }
	}
	times := alternate(b, trials, oneJob(bareLoop), oneJob(throughChute))
	report("bareLatencyToPodEndMs", milliseconds(percentile(times[0], 50)))
	report("gkeLatencyMs", milliseconds(percentile(times[1], 50)))
	reportRatio("gkeLatencyRatioToPodEnd", times[1], times[0])
}
