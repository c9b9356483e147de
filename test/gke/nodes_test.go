package gke

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// addOwnNode adds a node that only the site's pods tolerate, and returns the settings of a class for it.
func (s *site) addOwnNode(name string, labels map[string]string, allocatable corev1.ResourceList) (class string) {
	s.t.Helper()
	owner := s.access.Namespace
	labels["owner"] = owner
	expect.NoError(s.t, s.cluster.AddNode(s.t.Context(), cluster.Node{
		Name: owner + "-" + name, Labels: labels, Allocatable: allocatable,
		Taints: []corev1.Taint{{Key: owner, Effect: corev1.TaintEffectNoSchedule}},
	}))
	return fmt.Sprintf("nodeSelector: {owner: %[1]s}, tolerations: [{key: %[1]s, operator: Exists}]", owner)
}

func TestTheLastAttemptKeepsOffSpotNodesThatHaveNoTaint(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	class := s.addOwnNode("spot", map[string]string{gke.SpotLabel: "true"}, nil)
	s.startWith("targets:\n" + s.access.Target("gke", "nodeClasses: [{name: own, "+class+"}]"))
	id := s.Submit(script(firstAttemptHangs) + "resources: {spot: true}\nretry: {preemptions: 0, onDemand: true}")
	pod := s.awaitPod(id, "", corev1.PodRunning)
	expect.NoError(t, s.cluster.ShutDownPod(t.Context(), pod.Namespace, pod.Name))
	s.Await(id, func(r job.Record) bool { return len(r.Attempts) == 2 && r.Reason == api.ReasonUnschedulable })

	s.addOwnNode("standard", map[string]string{}, nil)
	expectAttempts(t, s.awaitSuccess(id), api.ReasonPreempted, api.ReasonCompleted)
	expect.Equal(t, "node", s.awaitPod(id, "", corev1.PodSucceeded).Spec.NodeName, s.access.Namespace+"-standard")
}

func TestADiskThatTheNodeCannotAttachIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	class := s.addOwnNode("n4", map[string]string{corev1.LabelInstanceTypeStable: "n4-standard-16"}, nil)
	s.startWith("targets:\n" + s.access.Target("default", "nodeClasses: [{name: n4, "+class+"}]") +
		s.access.Target("own", "storageClass: premium-rwo", "nodeClasses: [{name: n4, storageClass: hyperdisk, "+class+"}]"))
	request := script("true") + "resources: {disk: 100Gi}\n"
	refused, runs := s.Submit(request+"targets: [default]"), s.Submit(request+"targets: [own]")
	harness.Contains(t, s.AwaitEnd(refused, api.Failed, api.ReasonBackendRefused).Message,
		"set `storageClass`", "pd-balanced disk type cannot be used by n4-standard-16")
	s.expectNothingRuns(refused)
	s.awaitSuccess(runs)
}

func TestAFullDiskIsNotRetried(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ fields, used string }{
		"over its limit":        {"resources: {disk: 1Gi}", "2Gi"},
		"a full node":           {"", "501Gi"},
		"a task over its limit": {"array: {count: 1}\nresources: {disk: 1Gi}", "2Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			id := s.Submit(script(forever) + tc.fields)
			pod := s.awaitPod(id, "", corev1.PodRunning)
			expect.NoError(t, s.cluster.UseDisk(t.Context(), pod.Namespace, pod.Name, resource.MustParse(tc.used)))
			record := s.AwaitEnd(id, api.Failed, api.ReasonDiskFull)
			expectAttempts(t, record, api.ReasonDiskFull)
			harness.Contains(t, record.Message, "resources.disk")
		})
	}
}

func TestAnOutputMayBeLargerThanTheDisk(t *testing.T) {
	t.Parallel()
	s, g := start(t), newGate(t)
	id := s.Submit(script(g.wait()+`; echo done >"$OUT/a"`) + "resources: {disk: 1Gi}\noutputs: {OUT: gs://chute-results/large/}")
	pod := s.awaitPod(id, "", corev1.PodRunning)
	expect.NoError(t, s.cluster.UseDisk(t.Context(), pod.Namespace, pod.Name, resource.MustParse("20Gi")))
	g.open()
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
}

func TestTheFitCountsTheBucketsSidecarAsTheSchedulerDoes(t *testing.T) {
	t.Parallel()
	s, backend := newSite(t), gke.New("chute", gke.NoGoogle())
	class := s.addOwnNode("small", map[string]string{}, corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")})
	target := s.access.Target("gke", "nodeClasses: [{name: own, "+class+"}]")
	// The one that fits goes last, since it takes the node.
	for _, tc := range []struct {
		cpu  string
		want corev1.ConditionStatus
	}{{"1751m", corev1.ConditionFalse}, {"1750m", corev1.ConditionTrue}} {
		run := firstRun(t, target, script("true")+"inputs: {IN: gs://data/a}\nresources: {cpu: "+tc.cpu+"}")
		room, err := backend.ReadNodes(t.Context(), gke.TargetOf(run.Target).Cluster)
		expect.NoError(t, err)
		expect.Equal(t, tc.cpu+" fits", room.Reserve(run), tc.want == corev1.ConditionTrue)
		_, err = backend.Launch(t.Context(), run)
		expect.NoError(t, err)
		harness.Eventually(t, func() error {
			conditions := s.awaitPod(run.JobID, "", corev1.PodPending).Status.Conditions
			if !slices.ContainsFunc(conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodScheduled && c.Status == tc.want
			}) {
				return fmt.Errorf("the pod of %s has %+v", tc.cpu, conditions)
			}
			return nil
		})
	}
}

func TestAScriptWithAGPUFindsTheDriverAfterItsOwnLibraries(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	class := s.addOwnNode("t4", map[string]string{"cloud.google.com/gke-accelerator": "nvidia-tesla-t4"},
		corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("2")})
	s.startWith("targets:\n" + s.access.Target("gke", "nodeClasses: [{name: own, accelerators: [t4], "+class+"}]"))
	request := script(`echo "<$LD_LIBRARY_PATH> ${PATH##*:}"`) + "resources: {accelerator: t4}\n"
	for id, want := range map[string]string{
		s.Submit(request): "</usr/local/nvidia/lib64> /usr/local/nvidia/bin",
		s.Submit(request + "env: {LD_LIBRARY_PATH: /opt/lib}"): "</opt/lib:/usr/local/nvidia/lib64>",
	} {
		s.awaitSuccess(id)
		s.awaitLog(id, want)
	}
}
