package gke

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// These are the states that a real kubelet reports, and the orders of events, which a test cluster cannot be made to show.

func second(n int) string { return submitted.Add(time.Duration(n) * time.Second).Format(time.RFC3339) }

const deletedAt5 = "metadata: {deletionTimestamp: '2026-01-01T00:00:35Z', deletionGracePeriodSeconds: 30}\n"

// podStatus has a sidecar ahead of the main container, as their names sort.
func podStatus(phase, main string, more ...string) string {
	return fmt.Sprintf(
		"status: {phase: %s, containerStatuses: [{name: istio, state: {running: {}}}, {name: main, image: alpine, state: {%s}}], %s}",
		phase,
		main,
		strings.Join(more, ", "),
	)
}

func exit(code, at int, reason string) string {
	return fmt.Sprintf("terminated: {exitCode: %d, reason: %s, startedAt: '%s', finishedAt: '%s'}", code, reason,
		second(1), second(at))
}

var (
	runningPod = podStatus("Running", "running: {startedAt: '"+second(1)+"'}")
	disruption = "conditions: [{type: DisruptionTarget, status: 'True', message: taken}]"
)

func succeededAt(at int) string { return podStatus("Succeeded", exit(0, at, "Completed")) }
func failedAt(at int) string    { return podStatus("Failed", exit(7, at, "Error")) }

func evicted(message string) string {
	return podStatus("Failed", exit(137, 2, "Error"), "reason: Evicted, message: '"+message+"'")
}

func overlay[T any](t *testing.T, object *T, text string) *T {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return object
}

func podOf(t *testing.T, owner *batchv1.Job, position int, text string) *podState {
	t.Helper()
	return readPod(overlay(t, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: owner.Name + "-" + strconv.Itoa(position), Labels: map[string]string{batchv1.JobNameLabel: owner.Name},
			Annotations: map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(position)},
		},
		Spec: *owner.Spec.Template.Spec.DeepCopy(),
	}, text))
}

func TestWhatAPodsStatusMeans(t *testing.T) {
	t.Parallel()
	run := runOf(t, "array: {count: 1}\ntimeout: 1h")
	owner := Build(run, "chute").Jobs[0]
	for name, tc := range map[string]struct{ pod, want string }{
		"running":                    {runningPod, ""},
		"being created":              {podStatus("Pending", "waiting: {reason: ContainerCreating}"), ""},
		"marked, but not yet taken":  {podStatus("Running", "running: {}", disruption), ""},
		"an exit beside a sidecar":   {podStatus("Running", exit(7, 2, "Error")), "ExitCode: failed with exit code 7"},
		"only the sidecar failed":    {podStatus("Failed", exit(0, 2, "Completed")), "Completed"},
		"137 by itself":              {podStatus("Failed", exit(137, 2, "Error")), "OutOfMemory"},
		"247 from a launcher":        {podStatus("Failed", exit(247, 2, "Error")), "OutOfMemory: ran out of its 2.0 GiB of memory, and ended with exit code 247"},
		"a parent that gives up":     {podStatus("Failed", exit(1, 2, "OOMKilled")), "OutOfMemory"},
		"lost by the kubelet":        {podStatus("Failed", exit(137, 2, "ContainerStatusUnknown")), "Infrastructure"},
		"killed for memory":          {podStatus("Failed", exit(137, 2, "OOMKilled")), "OutOfMemory: killed for using more than its 2.0 GiB"},
		"a child killed for memory":  {podStatus("Running", exit(0, 2, "OOMKilled")), "OutOfMemory"},
		"evicted for memory":         {podStatus("Failed", exit(137, 2, "Error"), disruption, "reason: Evicted, message: 'The node was low on resource: memory.'"), "OutOfMemory"},
		"evicted for process ids":    {evicted("The node was low on resource: pids."), "Infrastructure: the pod was evicted"},
		"evicted for inodes":         {evicted("The node was low on resource: inodes."), "DiskFull"},
		"over a container's disk":    {evicted(`Container main exceeded its local ephemeral storage limit "1Gi".`), "DiskFull"},
		"refused by a full node":     {evicted("The node had condition: [DiskPressure]."), "Infrastructure"},
		"a node's shutdown":          {podStatus("Failed", exit(137, 2, "Error"), disruption, "reason: Terminated"), "Preempted: the pod lost its node: taken"},
		"exit 0 in a shutdown":       {podStatus("Failed", exit(0, 2, "Completed"), disruption, "reason: Terminated"), "Preempted"},
		"exit 0 in a drain":          {deletedAt5 + podStatus("Succeeded", exit(0, 6, "Completed"), disruption), "Completed"},
		"refused by a stopping node": {"status: {phase: Failed, reason: NodeShutdown}", "Preempted"},
		"refused by its node":        {"status: {phase: Failed, reason: UnexpectedAdmissionError}", "Infrastructure: the pod failed before its container ran: UnexpectedAdmissionError"},
		"past its deadline":          {podStatus("Failed", exit(143, 2, "Error"), "reason: DeadlineExceeded"), "Timeout: still running after its timeout of 1h"},
		"killed by its deletion":     {deletedAt5 + podStatus("Failed", exit(143, 6, "Error")), "Infrastructure: the pod was deleted"},
		"deleted after it failed":    {deletedAt5 + failedAt(2), "ExitCode"},
		"no such program":            {podStatus("Failed", "terminated: {exitCode: 128, reason: StartError, message: not found}"), "ExitCode: failed with exit code 128: not found"},
		"a bad image name":           {podStatus("Pending", "waiting: {reason: InvalidImageName, message: bad}"), "waits for ImagePull: cannot pull alpine: bad"},
		"no node": {
			"status: {conditions: [{type: PodScheduled, status: 'False', message: '0/3 nodes are available: 3 Insufficient cpu. no new claims to deallocate, preemption: 0/3 nodes'}]}",
			"waits for Unschedulable: no node can take the pod yet: 0/3 nodes are available: 3 Insufficient cpu",
		},
	} {
		pod, got := snapshot{pods: []*podState{podOf(t, owner, 0, tc.pod)}}.withExitsRead(run).pods[0], ""
		if pod.outcome.Reason != "" {
			got = string(pod.outcome.Reason) + ": " + pod.outcome.Message
		} else if pod.wait.Reason != "" {
			got = "waits for " + string(pod.wait.Reason) + ": " + pod.wait.Message
		}
		if !strings.HasPrefix(got, tc.want) || tc.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func jobFailed(reason, message string) string {
	return fmt.Sprintf("status: {conditions: [{type: Failed, status: 'True', reason: %s, message: '%s'}]}", reason, message)
}

func TestWhatAnAttemptsObjectsMean(t *testing.T) {
	t.Parallel()
	const (
		stopped   = "spec: {activeDeadlineSeconds: 1}\n"
		limited   = "spec: {activeDeadlineSeconds: 5}\n"
		expiry    = "Timeout: the cluster ended the Job after 5s, by an activeDeadlineSeconds that Chute did not set"
		workers   = "roles: {worker: {replicas: 2}}"
		led       = "roles: {chief: {}, worker: {}}"
		alone     = "roles: {worker: {replicas: 2, restartAlone: true}}"
		suspended = "spec: {suspend: true}\n"
		completed = "Ended Completed: finished with exit code 0"
		eviction  = "Preempted: the Job was suspended while it ran, as Kueue does to evict one"
	)
	lost := podStatus("Failed", exit(137, 2, "Error"), disruption)
	after := func(restarts string) string {
		return "metadata: {annotations: {" + batchv1.JobIndexFailureCountAnnotation + ": '" + restarts + "'}}\n"
	}
	// Each role has its Job's changes, and then its pods.
	type roles = [][]string
	for name, tc := range map[string]struct {
		fields string
		roles  roles
		want   string
	}{
		"no Job":                               {"", nil, "Absent"},
		"a Job that is being deleted":          {"", roles{{deletedAt5, deletedAt5 + runningPod}}, "Absent"},
		"no pod yet":                           {"", roles{{""}}, "Pending"},
		"a success needs no word from the Job": {"", roles{{"", succeededAt(2)}}, "Ended Completed: finished with exit code 0"},
		"a failure waits for the Job":          {"", roles{{"", failedAt(2)}}, "Running"},
		"a stop waits for the container":       {"", roles{{stopped + jobFailed("DeadlineExceeded", ""), deletedAt5 + runningPod}}, "Stopping"},
		"exit 0 on a stop is no success":       {"", roles{{stopped + jobFailed("DeadlineExceeded", ""), deletedAt5 + succeededAt(6)}}, "Ended Cancelled: stopped on the cluster"},
		"a success before the stop stands":     {"", roles{{stopped + jobFailed("DeadlineExceeded", ""), succeededAt(2)}}, "Ended Completed: finished with exit code 0"},
		"the exit code outlasts the pod":       {"", roles{{jobFailed("PodFailurePolicy", "Container main failed with exit code 7 matching")}}, "Ended ExitCode: failed with exit code 7"},
		"a preemption outlasts the pod":        {"", roles{{jobFailed("PodFailurePolicy", "Pod has condition DisruptionTarget")}}, "Ended Preempted: the pod lost its node"},
		"a pod that was deleted unseen":        {"", roles{{jobFailed("PodFailurePolicy", "Container main failed with exit code 143 matching")}}, "Ended Infrastructure: the pod was deleted"},
		"out of memory outlasts the pod":       {"", roles{{jobFailed("PodFailurePolicy", "failed with exit code 247")}}, "Ended OutOfMemory: ran out of its 2.0 GiB of memory, and ended with exit code 247"},
		"a complete Job whose pod lost a process": {
			"", roles{{"status: {conditions: [{type: Complete, status: 'True'}]}", podStatus("Succeeded", exit(0, 2, "OOMKilled"))}},
			"Ended OutOfMemory: ran out of its 2.0 GiB of memory, and ended with exit code 0",
		},

		"another's deadline is no stop":              {"", roles{{limited, runningPod}}, "Running"},
		"another's deadline is no cancel":            {"", roles{{limited + jobFailed("DeadlineExceeded", "")}}, "Ended " + expiry},
		"exit 0 at another's deadline is no success": {"", roles{{limited + jobFailed("DeadlineExceeded", ""), deletedAt5 + succeededAt(6)}}, "Ended " + expiry},
		"the pods go before the Job says why":        {"", roles{{limited + "status: {startTime: '" + second(0) + "'}", deletedAt5 + runningPod}}, "Stopping " + expiry},
		"a deletion before another's deadline":       {"", roles{{limited + "status: {startTime: '" + second(1) + "'}", deletedAt5 + runningPod}}, "Running Infrastructure: the pod was deleted"},
		"another's deadline ends an array":           {"array: {count: 2}", roles{{limited + jobFailed("DeadlineExceeded", ""), failedAt(2)}}, "Ended " + expiry},
		"another's deadline ends a group":            {workers, roles{{limited + jobFailed("DeadlineExceeded", "")}}, "Ended " + expiry},

		"a group runs only when all of it does": {workers, roles{{"", runningPod, ""}}, "Pending"},
		"a role without its Job":                {led, roles{{"", succeededAt(2)}}, "Ended (partial) Cancelled: stopped on the cluster"},
		"a preemption is the cause of a peer's exit": {
			workers, roles{{jobFailed("PodFailurePolicy", "failed with exit code 7"), failedAt(2), podStatus("Failed", exit(137, 2, "Error"), disruption)}},
			"Ended Preempted: worker-1: the pod lost its node: taken",
		},
		"a peer that the failing Job deletes is not the cause": {workers, roles{{"", deletedAt5 + runningPod, failedAt(2)}}, "Running ExitCode: worker-1: failed with exit code 7"},
		"a failure before the chief's success counts": {
			led, roles{{"", succeededAt(9)}, {jobFailed("PodFailurePolicy", "failed with exit code 7"), failedAt(2)}}, "Ended ExitCode: worker-0: failed with exit code 7",
		},
		"a failure after the chief's success does not": {
			led, roles{{"", succeededAt(2)}, {jobFailed("PodFailurePolicy", "failed with exit code 7"), failedAt(9)}}, "Ended Completed: finished with exit code 0",
		},
		"without workers, all but the servers decide": {
			"roles: {actor: {}, learner: {}, ps: {}}", roles{{"", succeededAt(2)}, {"", succeededAt(3)}, {"", runningPod}}, "Running Completed: finished with exit code 0",
		},
		"without workers, one role does not decide": {"roles: {actor: {}, learner: {}}", roles{{"", succeededAt(2)}, {"", runningPod}}, "Running"},

		"exit 0 on an eviction is no success":     {"", roles{{suspended, deletedAt5 + succeededAt(6)}}, "Pending " + eviction},
		"a success before a suspension stands":    {"", roles{{suspended, succeededAt(2)}}, completed},
		"a suspension before the start is a wait": {"", roles{{suspended, deletedAt5}}, "Pending"},
		"an eviction is the cause of another role's exit": {
			led, roles{{"", failedAt(7)}, {suspended, deletedAt5 + runningPod}}, "Pending " + eviction,
		},

		"a worker may be lost": {alone, roles{{"", runningPod, after("2") + lost}}, "Running"},
		"a worker may not be lost too often": {
			alone, roles{{"", runningPod, after("3") + lost}}, "Running Preempted: worker-1: the pod lost its node: taken",
		},
		"a worker's own failure is no loss": {
			alone, roles{{"", runningPod, failedAt(2)}}, "Running ExitCode: worker-1: failed with exit code 7",
		},
		"rank 0 was replaced unseen": {
			alone, roles{{"", after("1") + runningPod, runningPod}}, "Running Preempted: worker-0: the pod lost its node",
		},

		"an array runs once any of it does": {"array: {count: 3}", roles{{"", runningPod, ""}}, "Running"},
		"an array goes on past a failure":   {"array: {count: 2}", roles{{"", failedAt(2), runningPod}}, "Running"},
		"an array's pods may be collected": {
			"array: {count: 3}", roles{{"status: {completedIndexes: 1-2, failedIndexes: '0', conditions: [{type: Failed, status: 'True'}]}", failedAt(2)}},
			"Ended ExitCode: 1 of 3 tasks failed; task-0: failed with exit code 7",
		},
	} {
		var s snapshot
		run := runOf(t, tc.fields)
		for i, role := range tc.roles {
			owner := overlay(t, Build(run, "chute").Jobs[i], role[0])
			s.jobs = append(s.jobs, readJob(owner))
			for position, text := range role[1:] {
				s.pods = append(s.pods, podOf(t, owner, position, text))
			}
		}
		seen := describe(run, s)
		got := string(seen.Phase)
		if seen.Partial {
			got += " (partial)"
		}
		if seen.Outcome.Reason != "" {
			got += " " + string(seen.Outcome.Reason) + ": " + seen.Outcome.Message
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestANameWithQuotaInItIsNoQuota(t *testing.T) {
	t.Parallel()
	denied := apierrors.NewForbidden(batchv1.Resource("jobs"), "",
		errors.New(`User "a" cannot create resource "jobs" in the namespace "quota-team"`))
	if _, refused := errors.AsType[*job.Refusal](createError(denied, runOf(t, ""), false)); !refused {
		t.Error("a missing grant is taken for a full quota")
	}
}

func TestAnArrayWithNoActiveTaskSaysWhy(t *testing.T) {
	t.Parallel()
	const noNode = "status: {conditions: [{type: PodScheduled, status: 'False', message: '3 Insufficient cpu'}]}"
	run := runOf(t, "array: {count: 2}")
	owner := Build(run, "chute").Jobs[0]
	for name, tc := range map[string]struct {
		pods []string
		want api.Reason
	}{
		"a task runs":          {[]string{runningPod, noNode}, ""},
		"no node for the rest": {[]string{succeededAt(2), noNode}, api.ReasonUnschedulable},
		"no pod for the rest":  {[]string{failedAt(2)}, api.ReasonScheduling},
		"none is left":         {[]string{succeededAt(2), failedAt(2)}, ""},
	} {
		s := snapshot{jobs: []*jobState{readJob(owner)}}
		for position, text := range tc.pods {
			s.pods = append(s.pods, podOf(t, owner, position, text))
		}
		if seen := describe(run, s); seen.Phase != job.PhaseRunning || seen.Wait.Reason != tc.want {
			t.Errorf("%s: saw %+v, want it running with a wait for %q", name, seen, tc.want)
		}
	}
}

func TestAnEvictionCountsThoughKueueHasAdmittedTheJobAgain(t *testing.T) {
	t.Parallel()
	run := runOf(t, "")
	run.Attempt.StartedAt = submitted.Add(time.Second)
	for resumedAt, want := range map[int]api.Reason{0: "", 2: "", 60: api.ReasonPreempted} {
		owner := overlay(t, Build(run, "chute").Jobs[0],
			"status: {conditions: [{type: Suspended, status: 'False', lastTransitionTime: '"+second(resumedAt)+"'}]}")
		s := snapshot{jobs: []*jobState{readJob(owner)}, pods: []*podState{podOf(t, owner, 0, runningPod)}}
		if got := describe(run, s).Outcome.Reason; got != want {
			t.Errorf("resumed at second %d: got %q, want %q", resumedAt, got, want)
		}
	}
}
