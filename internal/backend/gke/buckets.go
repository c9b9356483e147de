package gke

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/internal/backend/container"
)

// addBuckets mounts folders of buckets through GKE's Cloud Storage FUSE driver.
func addBuckets(template *corev1.PodTemplateSpec, mounts []container.Mount) {
	if len(mounts) == 0 {
		return
	}
	if template.Annotations == nil {
		template.Annotations = map[string]string{}
	}
	template.Annotations["gke-gcsfuse/volumes"] = "true"
	main := &template.Spec.Containers[0]
	for _, mount := range mounts {
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{
			Name: mount.Name, MountPath: mount.Path(), SubPath: mount.SubPath, ReadOnly: mount.ReadOnly,
		})
		template.Spec.Volumes = append(template.Spec.Volumes,
			corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{CSI: bucketSource(mount)}})
	}
}

func bucketSource(mount container.Mount) *corev1.CSIVolumeSource {
	options := strings.Join(mount.Options(), ",")
	if mount.Dir() != "" {
		options += ",only-dir=" + mount.Dir()
	}
	attributes := map[string]string{"bucketName": mount.Folder.Bucket, "mountOptions": options}
	if mount.BillingProject != "" {
		// The driver's own check of the bucket may name no billing project, and would then be refused.
		attributes["skipCSIBucketAccessCheck"] = "true"
	}
	return &corev1.CSIVolumeSource{
		Driver: "gcsfuse.csi.storage.gke.io", ReadOnly: new(mount.ReadOnly), VolumeAttributes: attributes,
	}
}
