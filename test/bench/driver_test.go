package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
)

// driverAlone is the bare loop with Chute's own Jobs, each released when its pod ends. It stores and publishes nothing,
// so its rate is the most that tuning the functions or the stand-ins could reach.
func driverAlone(b *testing.B, c *cluster.Cluster, access cluster.Access) func(int) time.Duration {
	b.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(everyFeature(access)))
	expect.NoError(b, err)
	driver := gke.New(cfg.Installation, gke.NoGoogle())
	return func(n int) time.Duration {
		runs := firstRuns(cfg, n)
		var creators, releasers errgroup.Group
		creators.SetLimit(32)
		ended, isReleased := newStamps(), map[string]bool{}
		c.FollowPods(b, access.Namespace, func(seen *corev1.Pod) {
			if id := seen.Labels["chute-job"]; seen.Status.Phase == corev1.PodSucceeded && !isReleased[id] {
				isReleased[id] = true
				releasers.Go(func() error { return driver.Release(b.Context(), runs[id]) })
				ended.mark(id)
			}
		})
		begun := time.Now()
		for _, run := range runs {
			creators.Go(func() error {
				_, err := driver.Launch(b.Context(), run)
				return err
			})
		}
		expect.NoError(b, creators.Wait())
		took := ended.await(b, n).Sub(begun)
		expect.NoError(b, releasers.Wait())
		return took
	}
}

// firstRuns returns, by job id, the attempts that publish's requests would start.
func firstRuns(cfg *config.Config, n int) map[string]job.Run {
	runs := map[string]job.Run{}
	for i := range n {
		key := fmt.Sprint("k", i)
		record := intake.Parse("", smallRequest(key, "alpine"), key).Record(cfg, strings.Repeat("0", job.NonceLength), app.Now())
		runs[record.ID], _ = record.FirstRun("gke") // A launch fails without it.
	}
	return runs
}
