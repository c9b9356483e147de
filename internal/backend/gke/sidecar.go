package gke

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// What the Cloud Storage FUSE sidecar requests, unless the pod's annotations say otherwise.
const (
	sidecarMilliCPU = 250
	sidecarMemory   = 256 << 20
	sidecarDisk     = 5 << 30
)

// asScheduled returns the pod as the scheduler gets it: GKE adds a sidecar to one that mounts a bucket.
func asScheduled(template corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{Spec: template.Spec}
	if template.Annotations["gke-gcsfuse/volumes"] != "true" {
		return pod
	}
	requests := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(sidecarMilliCPU, resource.DecimalSI),
		corev1.ResourceMemory:           bytesOf(sidecarMemory),
		corev1.ResourceEphemeralStorage: bytesOf(sidecarDisk),
	}
	for name := range requests {
		prefix := "gke-gcsfuse/" + string(name)
		own := cmp.Or(template.Annotations[prefix+"-request"], template.Annotations[prefix+"-limit"])
		if amount, err := resource.ParseQuantity(own); err == nil {
			requests[name] = amount
		}
	}
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Resources:     corev1.ResourceRequirements{Requests: requests},
	})
	return pod
}
