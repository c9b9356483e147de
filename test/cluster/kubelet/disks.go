package kubelet

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// hyperdiskOnly matches the machine types that cannot attach a Persistent Disk.
var hyperdiskOnly = regexp.MustCompile(`^(n4[ad]?|c4[ad]?|m4|a4x?|g4|a3-ultragpu|ct6e|tpu7x)-`)

// awaitDisks returns once the node has attached the pod's disks, or the pod is killed.
func (p *pod) awaitDisks() {
	for _, volume := range p.object.Spec.Volumes {
		if volume.Ephemeral == nil {
			continue
		}
		p.retryUntilKilled(func() error { return p.attach(p.object.Name + "-" + volume.Name) }, func(err error) {
			p.event("", corev1.EventTypeWarning, "FailedAttachVolume",
				fmt.Sprintf("AttachVolume.Attach failed for volume %q : %v", volume.Name, err))
		})
	}
}

func (p *pod) attach(claimName string) error {
	core := p.kubelet.opts.Core
	node, err := core.Nodes().Get(p.allowed, p.object.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	machineType := node.Labels[corev1.LabelInstanceTypeStable]
	if !hyperdiskOnly.MatchString(machineType) {
		return nil
	}
	claim, err := core.PersistentVolumeClaims(p.object.Namespace).Get(p.allowed, claimName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	disk, err := core.PersistentVolumes().Get(p.allowed, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if diskType := disk.Spec.CSI.VolumeAttributes["type"]; strings.HasPrefix(diskType, "pd-") {
		return fmt.Errorf("rpc error: code = InvalidArgument desc = Failed to Attach: "+
			"%s disk type cannot be used by %s machine type", diskType, machineType)
	}
	return nil
}

// eviction is the cause of a pod's end at the hands of the eviction manager.
type eviction struct {
	message string
	// isPressure is set if the node was short, and not the pod over its limit.
	isPressure bool
}

func (e *eviction) Error() string { return e.message }

// UseDisk does what the eviction manager does on finding that a pod, its sidecars' buffers included,
// has this much on its node's disk. It returns once the pod's status shows an eviction, if there is one.
func (k *Kubelet) UseDisk(ctx context.Context, namespace, name string, used resource.Quantity) error {
	p := k.find(namespace, name)
	if p == nil {
		return fmt.Errorf("pod %s/%s is not on a node", namespace, name)
	}
	node, err := k.opts.Core.Nodes().Get(ctx, p.object.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	limits := resourcehelper.PodLimits(p.object, resourcehelper.PodResourcesOptions{})
	switch limit, isLimited := limits[corev1.ResourceEphemeralStorage]; {
	case isLimited && used.Cmp(limit) > 0:
		p.kill(&eviction{
			message: "Pod ephemeral local storage usage exceeds the total limit of containers " + limit.String() + ". ",
		})
	case used.Cmp(*node.Status.Allocatable.StorageEphemeral()) > 0:
		p.kill(&eviction{message: "The node was low on resource: ephemeral-storage. ", isPressure: true})
	default:
		return nil
	}
	return wait(ctx, p.finished)
}
