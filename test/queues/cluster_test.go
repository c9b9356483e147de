package queues

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/backend/gke/nodefit"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const gpu = "nvidia.com/gpu"

func burstConfig(access cluster.Access) string {
	return fmt.Sprintf(`
targets:
  - {name: gke, gke: {kubeconfig: %q, namespace: %s}, whenFull: next}
  - {name: batch, batch: {region: us-central1}}`, access.Kubeconfig, access.Namespace)
}

func TestABurstFillsTheClusterAndThenGoesToBatch(t *testing.T) {
	c := cluster.Setup(t)
	for _, name := range []string{"a", "b"} {
		expect.NoError(t, c.AddNode(t.Context(), cluster.Node{
			Name: name, Labels: map[string]string{"cloud.google.com/gke-accelerator": "nvidia-l4"},
			Allocatable: corev1.ResourceList{gpu: resource.MustParse("2")},
		}))
	}
	in := start(t, burstConfig(c.Join(t)))
	body := func(name string) string {
		return "{name: " + name + ", key: k, image: alpine, command: [sleep, 600], resources: {accelerator: l4}}"
	}
	var burst []*pubsubpb.PubsubMessage
	for i := range 10 {
		burst = append(burst, &pubsubpb.PubsubMessage{Data: []byte(body(fmt.Sprint("train", i)))})
	}
	in.Publish(gcp.Requests, burst...)
	on := map[string][]job.Record{}
	for i := range burst {
		record := in.AwaitState(idOf(fmt.Sprint("train", i)), api.Running, api.ReasonStarted)
		on[record.Current().Target] = append(on[record.Current().Target], record)
	}
	if len(on["gke"]) != 4 || len(on["batch"]) != 6 {
		t.Fatalf("%d jobs run on the cluster and %d on Batch, want 4 and 6", len(on["gke"]), len(on["batch"]))
	}
	harness.Contains(t, harness.Story(on["batch"][0]), "sending attempt 1 to batch, as there is no room on gke")
	harness.Contains(t, in.Run("capacity"), "nvidia.com/gpu     ████████████████████  2 ")
	if nodes := harness.Decode[[]remote.Capacity](t, in.Run("capacity", "gke", "-o", "json"))[0].Nodes; len(nodes) != 2 {
		t.Errorf("got the nodes %+v", nodes)
	}

	in.Run("cancel", on["gke"][0].ID)
	in.AwaitEnd(on["gke"][0].ID, api.Cancelled, api.ReasonCancelled)
	harness.Contains(t, in.AwaitState(in.Submit(body("next")), api.Running, api.ReasonStarted).Message, "running on gke")

	t.Run("a cluster that cannot be read is tried all the same", func(t *testing.T) {
		stranger, err := c.Stranger(t.Context())
		expect.NoError(t, err)
		stranger.Namespace = "default"
		in := start(t, burstConfig(stranger))
		id := in.running("blind", "")
		harness.Contains(t, in.Run("get", id), "without knowing whether it has room", "chute-capacity", "gke refused the job")
		harness.Contains(t, in.Try(3, "capacity").Stderr, "chute-capacity")
	})
}

// trial is one node with its pods, and a pod that can only go there.
type trial struct {
	*rand.Rand
	name string
}

func (r trial) resources(most int64) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(500*(1+r.Int64N(most)), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity((1+r.Int64N(most))<<30, resource.BinarySI),
	}
	if r.Int64N(8) < most {
		list[gpu] = *resource.NewQuantity(1+r.Int64N(most)/4, resource.DecimalSI)
	}
	return list
}

func (r trial) node() cluster.Node {
	node := cluster.Node{Name: r.name, Labels: map[string]string{"pool": "fast"}, Allocatable: r.resources(16)}
	node.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(2+r.Int64N(3), resource.DecimalSI)
	if effects := []corev1.TaintEffect{"NoSchedule", "PreferNoSchedule"}; r.IntN(3) == 0 {
		node.Taints = []corev1.Taint{{Key: "team", Value: "a", Effect: effects[r.IntN(2)]}}
	}
	return node
}

func (r trial) pod(suffix string) *corev1.Pod {
	container := func(name string, most int64) corev1.Container {
		needs := r.resources(most)
		return corev1.Container{
			Name:      name,
			Image:     "alpine",
			Command:   []string{"sleep", "600"},
			Resources: corev1.ResourceRequirements{Requests: needs, Limits: maps.Clone(needs)},
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: r.name + suffix}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{container("main", 2)}, NodeSelector: map[string]string{corev1.LabelHostname: r.name},
	}}
	for i := range r.IntN(3) {
		init := container(fmt.Sprint("init", i), 3)
		if r.IntN(2) == 0 {
			init.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, init)
	}
	if r.IntN(2) == 0 {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "team", Value: []string{"a", "a", "b"}[r.IntN(3)]}}
	}
	pod.Spec.NodeSelector["pool"] = map[bool]string{true: "slow", false: "fast"}[r.IntN(12) == 0]
	return pod
}

func TestTheFitAgreesWithTheScheduler(t *testing.T) {
	const seeds = 120
	c, ctx := cluster.Setup(t), t.Context()
	access := c.Join(t)
	pods := c.Core.Pods(access.Namespace)
	create := func(pod *corev1.Pod) {
		_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
		expect.NoError(t, err)
	}
	// verdict waits until the scheduler has placed the pod, or has said why not.
	verdict := func(name string) (fits bool, why string) {
		harness.Eventually(t, func() error {
			pod, err := pods.Get(ctx, name, metav1.GetOptions{})
			expect.NoError(t, err)
			for _, condition := range pod.Status.Conditions {
				if condition.Type == corev1.PodScheduled {
					fits, why = condition.Status == corev1.ConditionTrue, condition.Message
					return nil
				}
			}
			return fmt.Errorf("the scheduler has not seen %s", name)
		})
		return fits, why
	}

	var candidates []*corev1.Pod
	for seed := range uint64(seeds) {
		r := trial{rand.New(rand.NewPCG(seed, 0)), fmt.Sprint("seed-", seed)}
		expect.NoError(t, c.AddNode(ctx, r.node()))
		if r.IntN(12) == 0 {
			_, err := c.Core.Nodes().
				Patch(ctx, r.name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
			expect.NoError(t, err)
		}
		for i := range r.IntN(3) {
			resident := r.pod(fmt.Sprint("-resident-", i))
			resident.Spec.NodeName = r.name
			create(resident)
		}
		candidates = append(candidates, r.pod(""))
	}
	// The scheduler learns of nodes in order, so once it uses the last it knows them all.
	expect.NoError(t, c.AddNode(ctx, cluster.Node{Name: "last"}))
	create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "last"}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{
			{Name: "main", Image: "alpine", Command: []string{"true"}},
		},
		NodeSelector: map[string]string{corev1.LabelHostname: "last"},
	}})
	harness.Eventually(t, func() error {
		if fits, why := verdict("last"); !fits {
			return fmt.Errorf("the last node is not known: %s", why)
		}
		return nil
	})

	room, err := gke.New("chute", gke.NoGoogle()).
		ReadNodes(ctx, gke.Cluster{Kubeconfig: access.Kubeconfig, Namespace: access.Namespace})
	expect.NoError(t, err)
	for _, pod := range candidates {
		create(pod)
	}
	placed := 0
	for _, pod := range candidates {
		fits, why := verdict(pod.Name)
		if ours := room.Cluster.Reserve(nodefit.Replicas{Pod: pod, Count: 1}); ours != fits {
			t.Errorf("%s: Chute's fit says %t, and the scheduler %t: %s", pod.Name, ours, fits, why)
		}
		if fits {
			placed++
		}
	}
	if t.Logf("%d of %d pods fit", placed, seeds); placed < seeds/6 || placed > seeds*5/6 {
		t.Error("the trials are too one-sided to show agreement")
	}
}
