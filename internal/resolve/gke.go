package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/chutejobs/chute/internal/catalog"
	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/job"
)

const (
	gkeLabel    = "cloud.google.com/"
	gpuResource = "nvidia.com/gpu"
	tpuResource = "google.com/tpu"
)

func gkeTarget(from *config.GKE) *job.GKETarget {
	return &job.GKETarget{
		Cluster: from.Place(), ServiceAccount: from.ServiceAccount, SchedulerName: from.SchedulerName,
		StorageClass: from.StorageClass, KueueQueue: from.KueueQueue,
	}
}

func (r *resolver) pod(target *config.GKE, role role, variant job.Variant) (job.Machine, error) {
	needs := role.needs
	class, err := chooseNodeClass(target.NodeClasses, needs, variant)
	if err != nil {
		return job.Machine{}, err
	}
	pod := &job.Pod{
		NodeSelector: map[string]string{}, Tolerations: slices.Clone(class.Tolerations), RuntimeClass: class.RuntimeClass, Annotations: class.Annotations,
		MemoryLimit: max(int64(role.limits.Memory), needs.Memory), StorageClass: class.StorageClass,
	}
	if role.limits.CPU > 0 {
		pod.MilliCPULimit = max(int64(role.limits.CPU), needs.MilliCPU)
	}
	if err := r.selectAccelerator(pod, needs.Accelerator); err != nil {
		return job.Machine{}, err
	}
	if needs.Spot {
		pod.NodeSelector[job.SpotLabel] = "true"
		pod.Tolerations = append(pod.Tolerations,
			job.Toleration{Key: job.SpotLabel, Operator: "Equal", Value: "true", Effect: "NoSchedule"})
	}
	if err := errors.Join(addSelector(pod, class.NodeSelector), addSelector(pod, r.req.GKE.NodeSelector)); err != nil {
		return job.Machine{}, err
	}
	if policy := gkeLabel + "placement-policy-name"; needs.Accelerator.Type == "tpu7x" && role.Replicas > 1 && role.Name == "" && pod.NodeSelector[policy] == "" {
		return job.Machine{}, fmt.Errorf("a tpu7x slice of several hosts needs the label %s in gke.nodeSelector", policy)
	}
	if variant.OnDemand && job.SelectsSpot(pod.NodeSelector) {
		return job.Machine{}, errors.New("gke.nodeSelector selects only Spot nodes")
	}
	if err := r.checkStorageClass(cmp.Or(class.StorageClass, target.StorageClass), needs, pod); err != nil {
		return job.Machine{}, err
	}
	if len(pod.NodeSelector) == 0 {
		pod.NodeSelector = nil
	}
	machine := job.Machine{Resources: needs, Pod: pod}
	if like, err := catalog.Cheapest(r.cfg.MachineTypes(), catalog.Wish{Resources: needs}); err == nil && needs.Accelerator.Topology == "" {
		machine.HourlyCost = like.Share(needs)
	}
	return machine, nil
}

func addSelector(pod *job.Pod, selector map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if have, isSet := pod.NodeSelector[key]; isSet && have != selector[key] {
			return fmt.Errorf("the node label %s would have to be both %s and %s", key, have, selector[key])
		}
		pod.NodeSelector[key] = selector[key]
	}
	return nil
}

func (r *resolver) selectAccelerator(pod *job.Pod, accelerator job.Accelerator) error {
	if tpu, isTPU := catalog.LookUpTPU(accelerator.Type); isTPU {
		pod.AcceleratorResource = tpuResource
		pod.NodeSelector[gkeLabel+"gke-tpu-accelerator"] = tpu.Label(accelerator.Topology)
		pod.NodeSelector[gkeLabel+"gke-tpu-topology"] = accelerator.Topology
	} else if gpu, isGPU := catalog.LookUpGPU(accelerator.Type); isGPU {
		pod.AcceleratorResource = gpuResource
		pod.NodeSelector[gkeLabel+"gke-accelerator"] = gpu.GoogleName
	}
	if pod.AcceleratorResource != "" {
		pod.Tolerations = append(pod.Tolerations, job.Toleration{Key: pod.AcceleratorResource, Operator: "Exists", Effect: "NoSchedule"})
	}
	sharing, partition := r.req.GKE.GPUSharing, r.req.GKE.GPUPartition
	switch {
	case sharing == nil && partition == "", pod.AcceleratorResource == "" && len(r.req.Roles) > 1:
		return nil
	case pod.AcceleratorResource != gpuResource || accelerator.Count != 1:
		return errors.New("a shared or partitioned GPU needs resources.accelerator to name exactly one GPU")
	case partition != "" && slices.Contains([]string{"t4", "p4", "v100", "l4"}, accelerator.Type):
		return fmt.Errorf("%s cannot be partitioned; a100, h100 and later GPUs can", accelerator.Type)
	case partition != "":
		pod.NodeSelector[gkeLabel+"gke-gpu-partition-size"] = partition
	}
	if sharing != nil {
		pod.NodeSelector[gkeLabel+"gke-gpu-sharing-strategy"] = cmp.Or(sharing.Strategy, "time-sharing")
		pod.NodeSelector[gkeLabel+"gke-max-shared-clients-per-gpu"] = strconv.Itoa(sharing.Clients)
	}
	return nil
}

// hyperdiskAccelerators come only on machines that cannot attach a Persistent Disk.
var hyperdiskAccelerators = []string{"h200", "b200", "gb200", "rtx-pro-6000", "v6e", "tpu7x"}

// persistentDiskClasses are the storage classes of Persistent Disks that GKE installs.
var persistentDiskClasses = []string{"standard", "standard-rwo", "premium-rwo"}

// checkStorageClass refuses a volume that the pod's node cannot attach. A cluster's default class
// is a Persistent Disk unless its owner has changed that, so leaving the choice to it gets a warning.
func (r *resolver) checkStorageClass(class string, needs job.Resources, pod *job.Pod) error {
	nodes := cmp.Or(pod.NodeSelector["node.kubernetes.io/instance-type"], pod.NodeSelector[gkeLabel+"machine-family"])
	switch {
	case needs.Disk <= job.MaxNodeDisk:
		return nil
	case slices.Contains(hyperdiskAccelerators, needs.Accelerator.Type):
		nodes = needs.Accelerator.Type
	case nodes == "" || catalog.DefaultDisk(nodes) == catalog.BalancedDisk:
		return nil
	}
	const remedy = "set `storageClass`, on the target or its node class, to a class of Hyperdisk"
	if slices.Contains(persistentDiskClasses, class) {
		return fmt.Errorf("%s nodes take only Hyperdisk, and %s is a Persistent Disk; %s", nodes, class, remedy)
	}
	if class == "" {
		r.warnOnce(nodes + " nodes take only Hyperdisk, which GKE's usual default class is not; " + remedy)
	}
	return nil
}

// warnOnce is for what each of a job's roles, shapes or targets may find again.
func (r *resolver) warnOnce(warning string) {
	if !slices.Contains(r.warnings, warning) {
		r.warn("%s", warning)
	}
}
