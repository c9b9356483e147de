package cluster

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/tools/cache"
)

const diskDriver = "pd.csi.storage.gke.io"

// diskTypes gives the type of disk of each storage class. GKE installs the first two, and an operator adds the third.
var diskTypes = map[string]string{"standard-rwo": "pd-balanced", "premium-rwo": "pd-ssd", "hyperdisk": "hyperdisk-balanced"}

// startProvisioner offers those storage classes, and gives each of their claims
// a volume with nothing behind it, so that its pod can be scheduled.
func (c *Cluster) startProvisioner(ctx context.Context) error {
	client, err := storageclient.NewForConfig(c.Admin)
	if err != nil {
		return err
	}
	for name, diskType := range diskTypes {
		isDefault := name == "standard-rwo"
		class := &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{
				Name:        name,
				Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": strconv.FormatBool(isDefault)},
			},
			Provisioner:       diskDriver,
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
			Parameters:        map[string]string{"type": diskType},
		}
		if _, err := client.StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create storage class %s: %w", name, err)
		}
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	_, claims := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Core.RESTClient(), "persistentvolumeclaims", metav1.NamespaceAll,
			fields.Everything()),
		ObjectType: &corev1.PersistentVolumeClaim{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(claim any) { c.provision(ctx, claim.(*corev1.PersistentVolumeClaim)) },
			UpdateFunc: func(_, claim any) { c.provision(ctx, claim.(*corev1.PersistentVolumeClaim)) },
			DeleteFunc: func(deleted any) {
				if claim, ok := deleted.(*corev1.PersistentVolumeClaim); ok {
					// A volume that is left behind costs nothing.
					_ = c.Core.PersistentVolumes().Delete(ctx, volumeName(claim), metav1.DeleteOptions{})
				}
			},
		},
	})
	var running sync.WaitGroup
	running.Go(func() { claims.RunWithContext(ctx) })
	c.onClose(func() error { stop(); running.Wait(); return nil })
	return nil
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func (c *Cluster) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	if claim.Spec.VolumeName != "" || claim.Annotations["volume.kubernetes.io/selected-node"] == "" {
		return
	}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim)},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
			StorageClassName: *claim.Spec.StorageClassName, VolumeMode: claim.Spec.VolumeMode,
			ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: diskDriver, VolumeHandle: volumeName(claim),
				VolumeAttributes: map[string]string{"type": diskTypes[*claim.Spec.StorageClassName]},
			}},
		},
	}
	// A failure shows as it would in a real cluster: the pod stays pending.
	_ = await(ctx, "a volume", func(ctx context.Context) error {
		if _, err := c.Core.PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}
