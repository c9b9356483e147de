package cluster

import (
	"context"
	"errors"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// AddAcceleratorNodes adds nodes with the labels and taints that GKE gives them:
// one with 8 L4 GPUs, the same on Spot, and the four hosts of a v5e-16 slice.
func (c *Cluster) AddAcceleratorNodes(ctx context.Context) error {
	const (
		prefix = "cloud.google.com/"
		spot   = prefix + "gke-spot"
	)
	node := func(name string, device corev1.ResourceName, count string, labels map[string]string) Node {
		return Node{
			Name: name, Labels: maps.Clone(labels),
			Taints: []corev1.Taint{{Key: string(device), Value: "present", Effect: corev1.TaintEffectNoSchedule}},
			Allocatable: corev1.ResourceList{
				device:                resource.MustParse(count),
				corev1.ResourceCPU:    resource.MustParse("96"),
				corev1.ResourceMemory: resource.MustParse("180Gi"),
			},
		}
	}
	l4 := map[string]string{prefix + "gke-accelerator": "nvidia-l4"}
	onSpot := node("l4-spot", "nvidia.com/gpu", "8", l4)
	onSpot.Labels[spot] = "true"
	onSpot.Taints = append(onSpot.Taints, corev1.Taint{Key: spot, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	errs := []error{c.AddNode(ctx, node("l4", "nvidia.com/gpu", "8", l4)), c.AddNode(ctx, onSpot)}
	for host := range 4 {
		errs = append(errs, c.AddNode(ctx, node("v5e-16-"+strconv.Itoa(host), "google.com/tpu", "4", map[string]string{
			prefix + "gke-tpu-accelerator": "tpu-v5-lite-podslice", prefix + "gke-tpu-topology": "4x4",
		})))
	}
	return errors.Join(errs...)
}
