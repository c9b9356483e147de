package gke

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// setDeadline does to a job's Job what a webhook or an operator might.
func (s *site) setDeadline(id string, seconds int) {
	s.t.Helper()
	change := fmt.Appendf(nil, `{"spec":{"activeDeadlineSeconds":%d}}`, seconds)
	_, err := s.cluster.Batch.Jobs(s.access.Namespace).
		Patch(s.t.Context(), s.jobs(id)[0].Name, types.MergePatchType, change, metav1.PatchOptions{})
	expect.NoError(s.t, err)
}

func TestADeadlineThatChuteDidNotSetIsNoStop(t *testing.T) {
	t.Parallel()
	s := start(t)
	cancelled, expired := s.Submit(script(forever)), s.Submit(script(forever))
	s.awaitRunning(cancelled)
	s.awaitRunning(expired)

	s.setDeadline(cancelled, 86400)
	s.Run("cancel", cancelled)
	s.AwaitEnd(cancelled, api.Cancelled, api.ReasonCancelled)
	s.expectNothingRuns(cancelled)

	s.setDeadline(expired, 2)
	record := s.AwaitEnd(expired, api.Failed, api.ReasonTimeout)
	harness.Contains(t, record.Message, "after 2s, by an activeDeadlineSeconds that Chute did not set")
	expectAttempts(t, record, api.ReasonTimeout)
}

func TestARunningArraySaysWhyTheRestDoNotStart(t *testing.T) {
	t.Parallel()
	s, g := newSite(t), newGate(t)
	run := firstRun(t, s.access.Target("gke"), script(g.wait())+"array: {count: 3, parallelism: 1}")
	backend := gke.New("chute", gke.NoGoogle())
	cache, wait, err := backend.Watch(t.Context(), run.Target, func(string) {})
	expect.NoError(t, err)
	t.Cleanup(wait)
	await := func(active int, reason api.Reason) {
		t.Helper()
		harness.Eventually(t, func() error {
			cached, _ := cache.Observe(run)
			read, err := backend.Observe(t.Context(), run)
			for _, seen := range []job.Observation{cached, read} {
				if seen.Phase != job.PhaseRunning || seen.Counts[""].Active != active || seen.Wait.Reason != reason {
					return fmt.Errorf("saw %+v (%w), want %d active and a wait for %q", seen, err, active, reason)
				}
			}
			return nil
		})
	}

	_, err = backend.Launch(t.Context(), run)
	expect.NoError(t, err)
	await(1, "")
	s.setQuota("pods", "0")
	g.open()
	await(0, api.ReasonQuota)
	expect.NoError(t, backend.Stop(t.Context(), run))
}
