package gke

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func (s *site) awaitCounts(id string, want map[string]api.Counts) job.Record {
	s.t.Helper()
	return s.Await(id, func(r job.Record) bool { return maps.Equal(r.Roles, want) })
}

func TestReplicasKnowEachOtherByNamesThatTheServiceGives(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.Submit(script(`echo "$RANK/$WORLD_SIZE $MASTER_ADDR:$MASTER_PORT $JAX_COORDINATOR_ADDRESS $TF_CONFIG"; `+forever) +
		"roles: {ps: {}, worker: {replicas: 2}, chief: {}}")
	record := s.awaitCounts(id, map[string]api.Counts{"chief": {Active: 1}, "worker": {Active: 2}, "ps": {Active: 1}})
	if record.State != api.Running {
		t.Errorf("with all replicas active:\n%s", harness.Story(record))
	}

	// No DNS server runs here. A pod has the name HOSTNAME.SUBDOMAIN if a headless Service of that name selects it.
	name := record.Attempts[0].BackendName
	service, err := s.cluster.Core.Services(s.access.Namespace).Get(t.Context(), name, metav1.GetOptions{})
	expect.NoError(t, err)
	selected, err := s.cluster.Core.Pods(s.access.Namespace).List(t.Context(), metav1.ListOptions{
		LabelSelector: metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}),
	})
	expect.NoError(t, err)
	var hosts []string
	for _, pod := range selected.Items {
		hosts = append(hosts, pod.Spec.Hostname+"."+pod.Spec.Subdomain)
	}
	host := func(replica string) string { return name + "-" + replica + "." + name }
	want := []string{host("chief-0"), host("ps-0"), host("worker-0"), host("worker-1")}
	if !slices.Equal(hosts, want) ||
		service.Spec.ClusterIP != corev1.ClusterIPNone {
		t.Errorf("the Service at %s names %v, want a headless one that names %v", service.Spec.ClusterIP, hosts, want)
	}

	peers := fmt.Sprintf(`{"chief":["%s:2222"],"ps":["%s:2222"],"worker":["%s:2222","%s:2222"]}`, host("chief-0"),
		host("ps-0"), host("worker-0"), host("worker-1"))
	for rank, replica := range []struct {
		role  string
		index int
	}{{"chief", 0}, {"worker", 0}, {"worker", 1}, {"ps", 0}} {
		s.awaitLog(
			id,
			fmt.Sprintf(`[%[1]s-%[2]d] %[3]d/4 %[4]s:29500 %[4]s:8476 {"cluster":%[5]s,"task":{"type":"%[1]s","index":%[2]d}}`,
				replica.role, replica.index, rank, host("chief-0"), peers),
		)
	}
	s.Run("cancel", id)
	s.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	s.expectNothingRuns(id)

	// The clean-up of the Jobs takes the Service along.
	background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	expect.NoError(t, s.cluster.Batch.Jobs(s.access.Namespace).DeleteCollection(t.Context(), background, ofJob(id)))
	harness.Eventually(t, func() error {
		services, err := s.cluster.Core.Services(s.access.Namespace).List(t.Context(), ofJob(id))
		if err == nil && len(services.Items) > 0 {
			err = fmt.Errorf("the Service %s is still there", name)
		}
		return err
	})
}

func TestWhoDecidesAGroupsSuccess(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		// Those that `deciders` matches wait for the gate, those that `early` matches exit at once, and others never do.
		roles, deciders, early string
		before                 map[string]api.Counts
	}{
		"the chief": {
			"{chief: {}, worker: {}, ps: {}}", "chief-0", "worker-0", map[string]api.Counts{"chief": {Active: 1}, "worker": {Succeeded: 1}, "ps": {Active: 1}},
		},
		"worker 0, if there are parameter servers": {
			"{worker: {replicas: 3}, ps: {}}", "worker-0", "worker-1", map[string]api.Counts{"worker": {Active: 2, Succeeded: 1}, "ps": {Active: 1}},
		},
		"all workers otherwise": {
			"{worker: {replicas: 2}, board: {}}", "worker-1", "worker-0", map[string]api.Counts{"worker": {Active: 1, Succeeded: 1}, "board": {Active: 1}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, g := start(t), newGate(t)
			const line = "case $CHUTE_ROLE-$CHUTE_TASK_INDEX in %s) %s;; %s) ;; *) %s;; esac"
			id := s.Submit(script(fmt.Sprintf(line, tc.deciders, g.wait(), tc.early, forever)) + "roles: " + tc.roles)
			if record := s.awaitCounts(id, tc.before); record.State != api.Running {
				t.Errorf("before those who decide have finished:\n%s", harness.Story(record))
			}
			g.open()
			for role, counts := range s.awaitSuccess(id).Roles {
				if counts.Active+counts.Failed > 0 {
					t.Errorf("%s ends with %s", role, counts)
				}
			}
			s.expectNothingRuns(id)
		})
	}
}

func TestAFailedReplicaStopsTheGroupAndTheEndIsFinal(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		culprit string
		counts  map[string]api.Counts
	}{
		{"ps-0", map[string]api.Counts{"worker": {}, "ps": {Failed: 1}}},
		{"worker-1", map[string]api.Counts{"worker": {Failed: 1}, "ps": {}}},
	} {
		t.Run(tc.culprit, func(t *testing.T) {
			t.Parallel()
			s, g := start(t), newGate(t)
			const line = "[ $CHUTE_ROLE-$CHUTE_TASK_INDEX = %s ] || %s; %s; echo broken; exit 7"
			id := s.Submit(script(fmt.Sprintf(line, tc.culprit, forever, g.wait())) + "roles: {worker: {replicas: 2}, ps: {}}")
			s.awaitRunning(id)
			g.open()
			record := s.AwaitEnd(id, api.Failed, api.ReasonExitCode)
			if record.Message != tc.culprit+": failed with exit code 7" || record.LogTail != "["+tc.culprit+"] broken\n" ||
				!maps.Equal(record.Roles, tc.counts) {
				t.Errorf("the counts are %v, want %v and the failure of %s:\n%s", record.Roles, tc.counts, tc.culprit,
					harness.Story(record))
			}
			s.expectNothingRuns(id)

			// Late status: the pod that failed now claims that it succeeded.
			pod := s.awaitPod(id, tc.culprit, corev1.PodFailed)
			pod.ResourceVersion, pod.Status.Phase, pod.Status.ContainerStatuses[0].State.Terminated.ExitCode = "", corev1.PodSucceeded, 0
			_, err := s.cluster.Core.Pods(pod.Namespace).UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
			expect.NoError(t, err)
			expect.NoError(t, s.Local.App.Reconciler.Reconcile(t.Context(), job.Hint{JobID: id, Attempt: 1}))
			if after, err := s.Get(t.Context(), id); err != nil || !after.Equal(&record) {
				t.Errorf("late status changed the record (%v):\n%s", err, harness.Story(after))
			}
			s.expectOneCompletion(id, "failed")
		})
	}
}

func TestAGroupRestartsWholeWhenItsParameterServerIsPreempted(t *testing.T) {
	t.Parallel()
	s := start(t)
	const roles = "roles: {worker: {replicas: 2}, ps: {script: " + forever + "}}"
	id := s.Submit(script(`echo "attempt $CHUTE_ATTEMPT"; `+firstAttemptHangs) + roles)
	s.awaitRunning(id)
	pod := s.awaitPod(id, "ps-0", corev1.PodRunning)
	expect.NoError(t, s.cluster.ShutDownPod(t.Context(), pod.Namespace, pod.Name))
	record := s.awaitSuccess(id)
	expectAttempts(t, record, api.ReasonPreempted, api.ReasonCompleted)
	harness.Contains(t, harness.Story(record), "Restarting (Preempted): ps-0: the pod lost its node")
	harness.Contains(t, s.Run("logs", id), "[worker-0] attempt 2")
	if jobs := s.jobs(id); len(jobs) != 4 {
		t.Errorf("there are %d Jobs, want one for each role in each attempt", len(jobs))
	}
	s.expectNothingRuns(id)
}

func TestAGroupIsPendingWhileOneContainerIsStillBeingCreated(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.Submit(script(forever) + "roles: {worker: {replicas: 2}, ps: {image: slow-pull}}")
	s.awaitCounts(id, map[string]api.Counts{"worker": {Active: 2}, "ps": {}})
	if record := s.awaitWait(id, api.ReasonScheduling, `Pulling image "slow-pull"`); !record.StartedAt.IsZero() {
		t.Errorf("the job counts as started:\n%s", harness.Story(record))
	}
}

func TestAReplicasFailureCountsWhileAnotherRoleHasNoPod(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.setQuota(corev1.ResourceRequestsCPU, "2")
	id := s.Submit(script("exit 7") + "roles: {worker: {}, ps: {resources: {cpu: 3}}}")
	harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonExitCode).Message, "worker-0: failed with exit code 7")
}

func TestAWorkerThatRestartsAloneLeavesTheGroupRunning(t *testing.T) {
	t.Parallel()
	s, g := start(t), newGate(t)
	id := s.Submit(script(g.wait()) + "roles: {worker: {replicas: 2, restartAlone: true}, ps: {script: " + forever + "}}")
	s.awaitRunning(id)
	first, lost := s.awaitPod(id, "worker-0", corev1.PodRunning), s.awaitPod(id, "worker-1", corev1.PodRunning)
	expect.NoError(t, s.cluster.ShutDownPod(t.Context(), lost.Namespace, lost.Name))
	s.awaitCounts(id, map[string]api.Counts{"worker": {Active: 1}, "ps": {Active: 1}})
	// The Job controller waits 10 seconds before it replaces the pod.
	expect.Equal(t, "host name", s.awaitPod(id, "worker-1", corev1.PodRunning).Spec.Hostname, lost.Spec.Hostname)
	expect.Equal(t, "worker 0's pod", s.awaitPod(id, "worker-0", corev1.PodRunning).Name, first.Name)
	g.open()
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
}

func TestLossesThatRestartTheGroupThoughItsWorkersRestartAlone(t *testing.T) {
	t.Parallel()
	s := start(t)
	request := script(firstAttemptHangs) + "roles: {worker: {replicas: 2, restartAlone: true}, ps: {script: " + forever + "}}\n"
	rank0, spent := s.Submit(request), s.Submit(request+"retry: {preemptions: 0}")
	for id, replica := range map[string]string{rank0: "worker-0", spent: "worker-1"} {
		s.awaitRunning(id)
		pod := s.awaitPod(id, replica, corev1.PodRunning)
		expect.NoError(t, s.cluster.ShutDownPod(t.Context(), pod.Namespace, pod.Name))
	}
	expectAttempts(t, s.awaitSuccess(rank0), api.ReasonPreempted, api.ReasonCompleted)
	harness.Contains(t, s.AwaitEnd(spent, api.Failed, api.ReasonPreempted).Message, "worker-1: the pod lost its node")
}
