package nodefit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/job/quota"
)

const gpu = "nvidia.com/gpu"

func list(pairs ...string) corev1.ResourceList {
	all := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		all[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return all
}

func needing(pairs ...string) corev1.Container {
	return corev1.Container{Resources: corev1.ResourceRequirements{Requests: list(pairs...)}}
}

func podOn(node string, pairs ...string) corev1.Pod {
	return corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{needing(pairs...)}}}
}

func readyNode() corev1.Node {
	return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{
		Allocatable: list("cpu", "8", "pods", "10", gpu, "4"),
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
}

func requireAccount(t *testing.T, node quota.Node, name string, limit, used, pipelined, releasing, idle, futureIdle int64) {
	t.Helper()
	want := quota.Account{
		Resource:   name,
		Limit:      &limit,
		Used:       used,
		Pipelined:  pipelined,
		Releasing:  releasing,
		Idle:       &idle,
		FutureIdle: &futureIdle,
	}
	var got quota.Account
	for _, account := range node.Resources {
		if account.Resource == name {
			got = account
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPodsCountByTheirStage(t *testing.T) {
	running, terminating := podOn("n", "cpu", "1"), podOn("n", "cpu", "2")
	nominated, done := podOn("", "cpu", "1500m"), podOn("n", "cpu", "4")
	sidecar := needing("cpu", "500m")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	running.Spec.InitContainers = []corev1.Container{sidecar, needing("cpu", "3")}
	terminating.DeletionTimestamp = new(metav1.Now())
	nominated.Status.NominatedNodeName = "n"
	done.Status.Phase = corev1.PodSucceeded
	cluster := New([]corev1.Node{readyNode()}, []corev1.Pod{running, terminating, nominated, done, podOn("", "cpu", "8")})

	node := cluster.Nodes("")[0]
	requireAccount(t, node, "cpu", 8000, 3500, 1500, 2000, 2500, 3000)
	requireAccount(t, node, "pods", 10, 1, 1, 1, 8, 8)
	if !cluster.Reserve(Replicas{new(podOn("", "cpu", "3")), 1}) || cluster.Reserve(Replicas{new(podOn("", "cpu", "1m")), 1}) {
		t.Error("future idle is not exactly what can be reserved")
	}
}

func TestANodeWithFewerHealthyGPUsThanAreInUseTakesNoMore(t *testing.T) {
	for _, healthy := range []int64{1, 0} {
		node := readyNode()
		node.Status.Allocatable[gpu] = *resource.NewQuantity(healthy, resource.DecimalSI)
		cluster := New([]corev1.Node{node}, []corev1.Pod{podOn("n", gpu, "3")})
		requireAccount(t, cluster.Nodes("")[0], gpu, healthy, 3, 0, 0, 0, 0)
		if cluster.Reserve(Replicas{new(podOn("", gpu, "1")), 1}) {
			t.Errorf("a GPU was reserved on a node with %d healthy and 3 in use", healthy)
		}
	}
}

func TestAGroupIsReservedWholeOrNotAtAll(t *testing.T) {
	cluster := New([]corev1.Node{readyNode()}, nil)
	worker, server := new(podOn("", gpu, "1")), new(podOn("", "cpu", "4"))
	if cluster.Reserve(Replicas{worker, 4}, Replicas{server, 3}) {
		t.Fatal("12 CPUs fit on a node with 8")
	}
	requireAccount(t, cluster.Nodes("")[0], gpu, 4, 0, 0, 0, 4, 4)
	if !cluster.Reserve(Replicas{worker, 4}, Replicas{server, 2}) {
		t.Fatal("a group that fits was refused")
	}
}

func TestANodeTakesAPodOrNot(t *testing.T) {
	oversubscribed := func(n *corev1.Node, p *corev1.Pod) {
		n.Annotations = map[string]string{"volcano.sh/oversubscription-cpu": "2000"}
		p.Spec.Containers[0] = needing("cpu", "10")
	}
	for _, c := range []struct {
		behavior string
		change   func(*corev1.Node, *corev1.Pod)
		want     bool
	}{
		{"a ready node does", func(*corev1.Node, *corev1.Pod) {}, true},
		{"one that is not ready does not", func(n *corev1.Node, _ *corev1.Pod) { n.Status.Conditions[0].Status = corev1.ConditionUnknown }, false},
		{"nor a cordoned one", func(n *corev1.Node, _ *corev1.Pod) { n.Spec.Unschedulable = true }, false},
		{"a time-shared GPU goes to a container singly", func(n *corev1.Node, _ *corev1.Pod) {
			n.Labels = map[string]string{"cloud.google.com/gke-gpu-sharing-strategy": "time-sharing"}
		}, false},
		{"the default scheduler ignores oversubscription", oversubscribed, false},
		{"Volcano uses it", func(n *corev1.Node, p *corev1.Pod) { oversubscribed(n, p); p.Spec.SchedulerName = "volcano" }, true},
	} {
		t.Run(c.behavior, func(t *testing.T) {
			node, pod := readyNode(), podOn("", gpu, "2")
			c.change(&node, &pod)
			if got := New([]corev1.Node{node}, nil).Reserve(Replicas{&pod, 1}); got != c.want {
				t.Errorf("got %t", got)
			}
		})
	}
}
