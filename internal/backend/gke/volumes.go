package gke

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
)

// fitsOnNode reports whether a disk is within what Autopilot allows all of a pod's containers together.
func fitsOnNode(disk int64, mounts []container.Mount) bool {
	if len(mounts) > 0 {
		disk += sidecarDisk
	}
	return disk <= MaxNodeDisk
}

func addVolumes(template *corev1.PodTemplateSpec, mounts []container.Mount, machine job.Machine, storageClass string) {
	add := func(name, path string, source corev1.VolumeSource) {
		main := &template.Spec.Containers[0]
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
		template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	// PyTorch's loaders need more than the default 64 MiB. What they use counts as the pod's memory.
	add("shm", "/dev/shm", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	if !fitsOnNode(machine.Disk, mounts) {
		claim := corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: bytesOf(machine.Disk)},
			},
		}
		if storageClass != "" {
			claim.StorageClassName = &storageClass
		}
		// A new volume belongs to root, and the image's user can be anyone.
		template.Spec.SecurityContext.FSGroup = new(int64(65534))
		volume := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim}}
		add("scratch", "/tmp", corev1.VolumeSource{Ephemeral: volume})
	}
	addBuckets(template, mounts)
}
