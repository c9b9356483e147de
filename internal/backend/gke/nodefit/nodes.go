// Package nodefit works out how much room a cluster's nodes have, as the
// scheduler would count it. It does no I/O.
package nodefit

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
)

const volcanoScheduler = "volcano"

// Cluster is a snapshot of nodes and their pods.
type Cluster struct {
	nodes []*node
}

type node struct {
	*corev1.Node
	allocatable job.Amounts
	usage       quota.UsageByStage
}

// New counts each pod against the node that it is bound to or nominated for.
func New(nodes []corev1.Node, pods []corev1.Pod) *Cluster {
	byName := map[string]*node{}
	for i := range nodes {
		byName[nodes[i].Name] = &node{
			Node:        &nodes[i],
			allocatable: amounts(nodes[i].Status.Allocatable),
			usage:       quota.UsageByStage{},
		}
	}
	for i := range pods {
		if name, stage := NodeAndStage(&pods[i]); byName[name] != nil {
			byName[name].usage.Add(stage, requests(&pods[i]), 1)
		}
	}
	return &Cluster{slices.SortedFunc(maps.Values(byName), func(a, b *node) int { return strings.Compare(a.Name, b.Name) })}
}

// NodeAndStage returns the node on which a pod holds room, or "" if it holds none, and how it holds that.
func NodeAndStage(pod *corev1.Pod) (string, job.Stage) {
	switch {
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return "", ""
	case pod.DeletionTimestamp != nil:
		return pod.Spec.NodeName, job.StageReleasing
	case pod.Spec.NodeName == "":
		return pod.Status.NominatedNodeName, job.StagePipelined
	default:
		return pod.Spec.NodeName, job.StageUsed
	}
}

// requests uses the scheduler's own sum of containers, init containers, sidecars and overhead.
func requests(pod *corev1.Pod) job.Amounts {
	all := amounts(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	all[string(corev1.ResourcePods)] = 1
	return all
}

func amounts(list corev1.ResourceList) job.Amounts {
	all := job.Amounts{}
	for name, quantity := range list {
		switch {
		case quantity.IsZero():
		case name == corev1.ResourceCPU:
			all[job.ResourceCPU] = quantity.MilliValue()
		default:
			all[string(name)] = quantity.Value()
		}
	}
	return all
}

// size is what the node offers to a scheduler. Only Volcano's hands out what is oversubscribed.
func (n *node) size(scheduler, resource string) int64 {
	size := n.allocatable[resource]
	if scheduler == volcanoScheduler && (resource == job.ResourceCPU || resource == job.ResourceMemory) {
		// Like Volcano, it takes a malformed value for none.
		extra, _ := strconv.ParseFloat(n.Annotations["volcano.sh/oversubscription-"+resource], 64)
		size += max(0, int64(extra))
	}
	return size
}

// closed says why the node takes no pod of a job, if it takes none.
func (n *node) closed() string {
	switch {
	case !slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}):
		return "NotReady"
	case n.Spec.Unschedulable:
		return "cordoned"
	}
	return ""
}

// Nodes returns the usage of each node, as the named scheduler sees it.
func (c *Cluster) Nodes(scheduler string) []quota.Node {
	all := []quota.Node{}
	for _, n := range c.nodes {
		sizes := quota.Limits{}
		for _, named := range append(slices.Collect(maps.Values(n.usage)), n.allocatable) {
			for resource := range named {
				sizes[resource] = n.size(scheduler, resource)
			}
		}
		described := quota.Node{Name: n.Name, Closed: n.closed(), Resources: n.usage.Accounts(sizes)}
		for _, taint := range n.Spec.Taints {
			described.Taints = append(described.Taints, taint.ToString())
		}
		all = append(all, described)
	}
	return all
}
