package nodefit

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/chutejobs/chute/internal/job"
)

// Replicas is a number of equal pods.
type Replicas struct {
	Pod   *corev1.Pod
	Count int
}

// Reserve counts the pods as pipelined if every one fits, now or in future idle, and reports whether they do.
func (c *Cluster) Reserve(all ...Replicas) bool {
	var undo []func()
	for _, replicas := range all {
		chosen := c.spread(replicas)
		undo = append(undo, func() {
			for _, n := range chosen {
				n.usage.Add(job.StagePipelined, requests(replicas.Pod), -1)
			}
		})
		if len(chosen) < replicas.Count {
			for _, release := range undo {
				release()
			}
			return false
		}
	}
	return true
}

// Expect counts as pipelined as many of the pods as fit.
func (c *Cluster) Expect(replicas Replicas) { c.spread(replicas) }

// spread chooses a node for each pod as the default scheduler does, so that it leaves the same gaps.
func (c *Cluster) spread(replicas Replicas) (chosen []*node) {
	pod, needs := replicas.Pod, requests(replicas.Pod)
	open := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !n.accepts(pod, needs) })
	for range replicas.Count {
		open = slices.DeleteFunc(open, func(n *node) bool { return !n.hasRoom(pod.Spec.SchedulerName, needs) })
		if len(open) == 0 {
			break
		}
		emptiest := slices.MinFunc(open, func(a, b *node) int { return cmp.Compare(a.load(needs), b.load(needs)) })
		emptiest.usage.Add(job.StagePipelined, needs, 1)
		chosen = append(chosen, emptiest)
	}
	return chosen
}

func (n *node) accepts(pod *corev1.Pod, needs job.Amounts) bool {
	selected, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(n.Node)
	isHard := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, repelled := schedulinghelper.FindMatchingUntoleratedTaint(
		logr.Discard(), n.Spec.Taints, pod.Spec.Tolerations, isHard, false)
	// A node that time-shares its GPUs offers each several times, but gives a container only one.
	overshares := n.Labels["cloud.google.com/gke-gpu-sharing-strategy"] == "time-sharing" && needs["nvidia.com/gpu"] > 1
	return n.closed() == "" && err == nil && selected && !repelled && !overshares
}

// taken leaves out what is releasing, which makes the rest the node's future idle.
func (n *node) taken(resource string) int64 {
	return n.usage[job.StageUsed][resource] + n.usage[job.StagePipelined][resource]
}

func (n *node) hasRoom(scheduler string, needs job.Amounts) bool {
	for resource, amount := range needs {
		if n.taken(resource)+amount > n.size(scheduler, resource) {
			return false
		}
	}
	return true
}

func (n *node) load(needs job.Amounts) (load float64) {
	for _, resource := range []string{job.ResourceCPU, job.ResourceMemory} {
		load += float64(n.taken(resource)+needs[resource]) / float64(max(1, n.allocatable[resource]))
	}
	return load
}
