package kubelet

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/bucketcopy"
)

const (
	fuseDriver     = "gcsfuse.csi.storage.gke.io"
	fuseAnnotation = "gke-gcsfuse/volumes"
)

// A StorageFinder is asked where the buckets are each time that one is mounted.
type StorageFinder func(context.Context) (*gcp.Clients, error)

// UseStorage says where the namespace's Cloud Storage FUSE volumes come from.
func (k *Kubelet) UseStorage(namespace string, clients *gcp.Clients) {
	k.FindStorage(namespace, func(context.Context) (*gcp.Clients, error) { return clients, nil })
}

// FindStorage is UseStorage for a server that comes and goes.
func (k *Kubelet) FindStorage(namespace string, find StorageFinder) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.storage[namespace] = find
}

func (k *Kubelet) storageOf(ctx context.Context, namespace string) (*gcp.Clients, error) {
	k.mu.Lock()
	find := k.storage[namespace]
	k.mu.Unlock()
	if find == nil {
		return nil, fmt.Errorf("namespace %s has no storage: call UseStorage", namespace)
	}
	return find(ctx)
}

// bucketVolume is a pod's volume before a container mounts it.
type bucketVolume = bucketcopy.Volume

// awaitBuckets returns the pod's buckets by volume name, once all can be
// mounted or the pod is killed.
func (p *pod) awaitBuckets() map[string]bucketVolume {
	buckets := map[string]bucketVolume{}
	for _, volume := range p.object.Spec.Volumes {
		if volume.CSI == nil {
			continue
		}
		p.retryUntilKilled(func() (err error) {
			buckets[volume.Name], err = p.openBucket(volume.CSI)
			return err
		}, func(err error) {
			p.event("", corev1.EventTypeWarning, "FailedMount",
				fmt.Sprintf("MountVolume.SetUp failed for volume %q : %v", volume.Name, err))
		})
	}
	return buckets
}

func (p *pod) openBucket(source *corev1.CSIVolumeSource) (bucketVolume, error) {
	var v bucketVolume
	name := source.VolumeAttributes["bucketName"]
	switch {
	case source.Driver != fuseDriver:
		return v, fmt.Errorf("driver name %s not found in the list of registered CSI drivers", source.Driver)
	case p.object.Annotations[fuseAnnotation] != "true":
		return v, errors.New("rpc error: code = FailedPrecondition desc = failed to find the sidecar container in Pod spec")
	case name == "":
		return v, errors.New(
			`rpc error: code = InvalidArgument desc = VolumeContext "bucketName" must be provided for ephemeral storage`,
		)
	}
	clients, err := p.kubelet.storageOf(p.allowed, p.object.Namespace)
	if err != nil {
		return v, err
	}
	v.Bucket, v.ReadOnly = clients.Storage.Bucket(name), source.ReadOnly != nil && *source.ReadOnly
	v.Cache = filepath.Join(p.kubelet.opts.Dir, "cache")
	// The driver checks the bucket before it reads the options, so without a billing project.
	if source.VolumeAttributes["skipCSIBucketAccessCheck"] != "true" {
		if _, err := v.Bucket.Attrs(p.allowed); err != nil {
			return v, fmt.Errorf("rpc error: code = NotFound desc = failed to get GCS bucket %q: %w", name, err)
		}
	}
	for option := range strings.SplitSeq(source.VolumeAttributes["mountOptions"], ",") {
		if err := applyOption(&v, option); err != nil {
			return v, fmt.Errorf("rpc error: code = InvalidArgument desc = gcsfuse failed with error: %w", err)
		}
	}
	if _, err := v.Bucket.Attrs(p.allowed); err != nil {
		return v, fmt.Errorf("rpc error: code = Internal desc = gcsfuse failed with error: %w", err)
	}
	return v, nil
}

// applyOption knows only the flags that a copy can honour.
func applyOption(v *bucketVolume, option string) (err error) {
	// Older drivers take any option with a colon for a key of gcsfuse's configuration file, and lose the flag.
	if i := strings.LastIndex(option, ":"); i >= 0 {
		return fmt.Errorf("invalid config file flag: %q", option[:i])
	}
	name, value, _ := strings.Cut(option, "=")
	switch name {
	case "ro":
		v.ReadOnly = true
	case "only-dir", "billing-project", "rename-dir-limit":
		if value == "" {
			return fmt.Errorf("flag needs an argument: --%s", name)
		}
		err = v.SetOption(name, value)
	case "uid", "gid":
		_, err = strconv.Atoi(value)
	case "file-mode", "dir-mode":
		_, err = strconv.ParseUint(value, 8, 9)
	case "", "implicit-dirs":
		// A copy has every folder.
	default:
		return fmt.Errorf("unknown flag: --%s", name)
	}
	if err != nil {
		return fmt.Errorf("invalid argument %q for --%s: %w", value, name, err)
	}
	return nil
}

// volumes gives each of the container's buckets and disks a folder of its own in dir.
func (c *container) volumes(dir string, buckets map[string]bucketVolume) (volumes []bucketcopy.Volume) {
	for i, mount := range c.spec.VolumeMounts {
		source, isBucket := buckets[mount.Name]
		isDisk := slices.ContainsFunc(c.pod.object.Spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == mount.Name && (v.EmptyDir != nil || v.Ephemeral != nil)
		})
		if isBucket || isDisk {
			source.Source, source.Target = filepath.Join(dir, "volume-"+strconv.Itoa(i)), path.Clean(mount.MountPath)
			source.ReadOnly = source.ReadOnly || mount.ReadOnly
			source.Folder = path.Join(source.Folder, mount.SubPath)
			volumes = append(volumes, source)
		}
	}
	// The runner takes the first mount that holds a path, so inner ones go first.
	slices.SortStableFunc(volumes, func(a, b bucketcopy.Volume) int { return len(b.Target) - len(a.Target) })
	return volumes
}
