package batch

import (
	"path"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/internal/backend/container"
)

// containerVolumes lists the buckets too, since a container that lists any volume sees no others.
func containerVolumes(mounts []container.Mount, extra []string) (volumes []string) {
	if len(extra) == 0 {
		return nil
	}
	for _, mount := range mounts {
		access := "rw"
		if mount.ReadOnly {
			access = "ro"
		}
		volumes = append(volumes, mount.Path()+":"+mount.Path()+":"+access)
	}
	return append(volumes, extra...)
}

func bucketVolume(mount container.Mount) *batchpb.Volume {
	// The machine mounts as root, and the image's user can be anyone. Batch refuses options that a comma joins.
	options := []string{"-o allow_other"}
	for _, option := range mount.Options() {
		options = append(options, "--"+option)
	}
	if mount.ReadOnly {
		options = append(options, "-o ro")
	}
	return &batchpb.Volume{
		Source:       &batchpb.Volume_Gcs{Gcs: &batchpb.GCS{RemotePath: path.Join(mount.Folder.Bucket, mount.Dir())}},
		MountPath:    mount.Path(),
		MountOptions: options,
	}
}
