package gke

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// firstAttemptHangs succeeds only if it is run again.
const firstAttemptHangs = `[ "$CHUTE_ATTEMPT" -gt 1 ] || ` + forever

func TestAJobGetsItsTTLOnlyOnceItsResultIsRecorded(t *testing.T) {
	t.Parallel()
	s, g := start(t), newGate(t)
	id := s.Submit(script(g.wait()))
	s.awaitRunning(id)
	if ttl := s.jobs(id)[0].Spec.TTLSecondsAfterFinished; ttl != nil {
		t.Errorf("a running Job has a TTL of %d", *ttl)
	}
	g.open()
	record := s.awaitSuccess(id)
	ttl := s.jobs(id)[0].Spec.TTLSecondsAfterFinished
	if most := 600 + time.Since(record.Attempts[0].FinishedAt).Seconds(); ttl == nil || *ttl < 600 || float64(*ttl) > most {
		t.Errorf("the TTL is %v, want 10 minutes from when the result was recorded", ttl)
	}
	expect.Equal(t, "a released Job's field managers", len(s.jobs(id)[0].ManagedFields), 0)
}

func TestAMissingJobIsLostAndNeverASuccess(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			s := start(t)
			id := s.Submit(script(forever))
			name := s.awaitRunning(id).Attempts[0].BackendName
			jobs := s.cluster.Batch.Jobs(s.access.Namespace)
			expect.NoError(t, jobs.Delete(t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &policy}))
			s.AwaitState(id, api.Stopping, api.ReasonLost)
			s.reconcileLater(id, job.LaunchWindow+job.LaunchMargin)
			harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonLost).Message, name+" was deleted from gke")
		})
	}
}

func TestNoPodOutlivesACancel(t *testing.T) {
	t.Parallel()
	s := start(t)
	running, waiting := s.Submit(script(forever)), s.Submit(script(forever)+"resources: {cpu: 900}")
	s.awaitRunning(running)
	s.awaitWait(waiting, api.ReasonUnschedulable, "")
	s.Run("cancel", running, waiting)
	for _, id := range []string{running, waiting} {
		s.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
		s.expectNothingRuns(id)
		harness.Eventually(t, func() error {
			if pods := s.pods(id); len(pods) > 0 {
				return fmt.Errorf("%s is still there", pods[0].Name)
			}
			return nil
		})
	}
}

func TestAPodThatIsTakenAwayIsRunAgain(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		strike func(s *site, pod corev1.Pod) error
		want   api.Reason
	}{
		"a node's shutdown is Preempted, though the container exits 137": {func(s *site, pod corev1.Pod) error {
			return s.cluster.ShutDownPod(s.t.Context(), pod.Namespace, pod.Name)
		}, api.ReasonPreempted},
		"a drain is Preempted": {func(s *site, pod corev1.Pod) error {
			return s.cluster.Core.Pods(pod.Namespace).EvictV1(s.t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}})
		}, api.ReasonPreempted},
		"a deletion is Infrastructure": {func(s *site, pod corev1.Pod) error {
			return s.cluster.Core.Pods(pod.Namespace).Delete(s.t.Context(), pod.Name, metav1.DeleteOptions{})
		}, api.ReasonInfrastructure},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			id := s.Submit(script(firstAttemptHangs))
			expect.NoError(t, tc.strike(s, s.awaitPod(id, "", corev1.PodRunning)))
			expectAttempts(t, s.awaitSuccess(id), tc.want, api.ReasonCompleted)
		})
	}
}

func TestAPodThatRunsOutOfMemoryGetsMore(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.Submit(script(firstAttemptHangs) + "retry: {maxMemory: 8Gi}")
	pod := s.awaitPod(id, "", corev1.PodRunning)
	expect.NoError(t, s.cluster.OOMKillPod(t.Context(), pod.Namespace, pod.Name))
	record := s.awaitSuccess(id)
	expectAttempts(t, record, api.ReasonOutOfMemory, api.ReasonCompleted)
	harness.Contains(t, record.Attempts[0].Message, "more than its 2.0 GiB")
	if limit := s.awaitPod(id, "", corev1.PodSucceeded).Spec.Containers[0].Resources.Limits.Memory(); limit.String() != "4Gi" {
		t.Errorf("the second pod's limit is %s, want 4Gi", limit)
	}
}

func TestTheMainContainerDecidesAndAnInjectedSidecarIsRemoved(t *testing.T) {
	t.Parallel()
	s := start(t)
	expect.NoError(t, s.cluster.InjectSidecar(t.Context(), s.access.Namespace))
	good := s.Submit(script("true"))
	bad := s.Submit(script("echo why; exit 3"))
	array := s.Submit(script("true") + "array: {count: 3}")
	s.awaitSuccess(good)
	if record := s.AwaitEnd(bad, api.Failed, api.ReasonExitCode); *record.ExitCode != 3 || record.LogTail != "why\n" {
		t.Errorf("exit code %d with the log %q, want 3 and the main container's", *record.ExitCode, record.LogTail)
	}
	if tasks := s.awaitSuccess(array).Tasks; tasks.Succeeded != 3 {
		t.Errorf("the tasks are %+v, want 3 that succeeded", tasks)
	}
	for _, id := range []string{good, bad, array} {
		s.expectNothingRuns(id)
	}
}

func TestAnArrayIsOneIndexedJobThatRerunsOnlyAPreemptedTask(t *testing.T) {
	t.Parallel()
	s, g := start(t), newGate(t)
	id := s.Submit(script(`[ "$CHUTE_TASK_INDEX" != 2 ] || `+g.wait()) + "array: {count: 4, parallelism: 2}")
	s.Await(id, func(r job.Record) bool { return r.Tasks.Counts == api.Counts{Active: 1, Succeeded: 3} })
	pod := s.awaitPod(id, "", corev1.PodRunning)
	expect.NoError(t, s.cluster.ShutDownPod(t.Context(), pod.Namespace, pod.Name))
	g.open()
	// The Job controller waits 10 seconds before it replaces the pod.
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
	if jobs, pods := s.jobs(id), s.pods(id); len(jobs) != 1 || *jobs[0].Spec.Parallelism != 2 || len(pods) != 5 {
		t.Errorf("%d Jobs made %d pods, want one with a parallelism of 2 that made 5", len(jobs), len(pods))
	}
}

func TestAnArrayTasksTimeoutIncludesItsImagePull(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.Submit("image: slow-pull\ncommand: [\"true\"]\ntimeout: 1s\narray: {count: 2}")
	harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonTimeout).Message, "2 of 2 tasks failed")
}

func TestTheLongestNamesAndOddLabelsAreAccepted(t *testing.T) {
	t.Parallel()
	s := start(t)
	common := script("true") + "name: " + strings.Repeat("n", 60) + "\nlabels: {order: 'ORD-2026/42 ü', chute-job: other}\n"
	s.awaitSuccess(s.Submit(common + "roles: {worker: {}, " + strings.Repeat("r", 20) + ": {}}"))
	array := s.Submit(common + "array: {count: 100000, parallelism: 1}\nresources: {cpu: 900}")
	s.awaitWait(array, api.ReasonUnschedulable, "")
	s.Run("cancel", array)
	s.AwaitEnd(array, api.Cancelled, api.ReasonCancelled)
}
