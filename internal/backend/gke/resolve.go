package gke

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/config"
)

const (
	gpuResource = "nvidia.com/gpu"
	tpuResource = "google.com/tpu"
)

// resolver fits one request to one target.
type resolver struct{ config.Resolution }

// Resolve implements config.TargetSettings.
func (c *Config) Resolve(config.Resolution) job.TargetSettings {
	return &Target{
		Cluster: c.address(), ServiceAccount: c.ServiceAccount, SchedulerName: c.SchedulerName,
		StorageClass: c.StorageClass, KueueQueue: c.KueueQueue,
	}
}

// Machine implements config.TargetSettings.
func (c *Config) Machine(resolution config.Resolution, role config.Role, variant api.Variant) (job.Machine, error) {
	r := resolver{resolution}
	needs := role.Needs
	class, err := chooseNodeClass(c.NodeClasses, needs, variant)
	if err != nil {
		return job.Machine{}, err
	}
	pod := &Pod{
		NodeSelector: map[string]string{},
		Tolerations:  slices.Clone(class.Tolerations),
		RuntimeClass: class.RuntimeClass,
		Annotations:  class.Annotations,
		MemoryLimit:  max(int64(role.Limits.Memory), needs.Memory),
		StorageClass: class.StorageClass,
	}
	if role.Limits.CPU > 0 {
		pod.MilliCPULimit = max(int64(role.Limits.CPU), needs.MilliCPU)
	}
	if err := r.selectAccelerator(pod, needs.Accelerator); err != nil {
		return job.Machine{}, err
	}
	if needs.Spot {
		pod.NodeSelector[SpotLabel] = "true"
		pod.Tolerations = append(pod.Tolerations,
			Toleration{Key: SpotLabel, Operator: "Equal", Value: "true", Effect: "NoSchedule"})
	}
	classErr := addSelector(pod, class.NodeSelector)
	requestErr := addSelector(pod, r.Request.GKE.NodeSelector)
	if err := errors.Join(classErr, requestErr); err != nil {
		return job.Machine{}, err
	}
	const policy = googleLabel + "placement-policy-name"
	isMultiHost := role.Replicas > 1 && role.Name == ""
	if needs.Accelerator.Type == "tpu7x" && isMultiHost && pod.NodeSelector[policy] == "" {
		return job.Machine{}, fmt.Errorf("a tpu7x slice of several hosts needs the label %s in gke.nodeSelector", policy)
	}
	if variant.OnDemand && SelectsSpot(pod.NodeSelector) {
		return job.Machine{}, errors.New("gke.nodeSelector selects only Spot nodes")
	}
	if err := r.checkStorageClass(cmp.Or(class.StorageClass, c.StorageClass), needs, pod); err != nil {
		return job.Machine{}, err
	}
	if len(pod.NodeSelector) == 0 {
		pod.NodeSelector = nil
	}
	return job.Machine{Resources: needs, Settings: pod, HourlyCost: r.hourlyCost(needs)}, nil
}

// hourlyCost is the pod's share of the cheapest machine that fits it, or 0 if that is unknown.
func (r resolver) hourlyCost(needs job.Resources) float64 {
	cheapest, err := catalog.Cheapest(r.Config.MachineTypes(), catalog.Wish{Resources: needs})
	if err != nil || needs.Accelerator.Topology != "" {
		return 0
	}
	return cheapest.Share(needs)
}

func addSelector(pod *Pod, selector map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if have, isSet := pod.NodeSelector[key]; isSet && have != selector[key] {
			return fmt.Errorf("the node label %s would have to be both %s and %s", key, have, selector[key])
		}
		pod.NodeSelector[key] = selector[key]
	}
	return nil
}

func (r resolver) selectAccelerator(pod *Pod, accelerator job.Accelerator) error {
	if tpu, isTPU := catalog.LookUpTPU(accelerator.Type); isTPU {
		pod.AcceleratorResource = tpuResource
		pod.NodeSelector[googleLabel+"gke-tpu-accelerator"] = tpu.Label(accelerator.Topology)
		pod.NodeSelector[googleLabel+"gke-tpu-topology"] = accelerator.Topology
	} else if gpu, isGPU := catalog.LookUpGPU(accelerator.Type); isGPU {
		pod.AcceleratorResource = gpuResource
		pod.NodeSelector[googleLabel+"gke-accelerator"] = gpu.GoogleName
	}
	if pod.AcceleratorResource != "" {
		toleration := Toleration{Key: pod.AcceleratorResource, Operator: "Exists", Effect: "NoSchedule"}
		pod.Tolerations = append(pod.Tolerations, toleration)
	}
	sharing, partition := r.Request.GKE.GPUSharing, r.Request.GKE.GPUPartition
	switch {
	case sharing == nil && partition == "", pod.AcceleratorResource == "" && len(r.Request.Roles) > 1:
		return nil
	case pod.AcceleratorResource != gpuResource || accelerator.Count != 1:
		return errors.New("a shared or partitioned GPU needs resources.accelerator to name exactly one GPU")
	case partition != "" && slices.Contains([]string{"t4", "p4", "v100", "l4"}, accelerator.Type):
		return fmt.Errorf("%s cannot be partitioned; a100, h100 and later GPUs can", accelerator.Type)
	case partition != "":
		pod.NodeSelector[googleLabel+"gke-gpu-partition-size"] = partition
	}
	if sharing != nil {
		pod.NodeSelector[googleLabel+"gke-gpu-sharing-strategy"] = cmp.Or(sharing.Strategy, "time-sharing")
		pod.NodeSelector[googleLabel+"gke-max-shared-clients-per-gpu"] = strconv.Itoa(sharing.Clients)
	}
	return nil
}

// hyperdiskAccelerators come only on machines that cannot attach a Persistent Disk.
var hyperdiskAccelerators = []string{"h200", "b200", "gb200", "rtx-pro-6000", "v6e", "tpu7x"}

// persistentDiskClasses are the storage classes of Persistent Disks that GKE installs.
var persistentDiskClasses = []string{"standard", "standard-rwo", "premium-rwo"}

// checkStorageClass refuses a volume that the pod's node cannot attach. A cluster's default class
// is a Persistent Disk unless its owner has changed that, so leaving the choice to it gets a warning.
func (r resolver) checkStorageClass(class string, needs job.Resources, pod *Pod) error {
	nodes := cmp.Or(pod.NodeSelector["node.kubernetes.io/instance-type"], pod.NodeSelector[googleLabel+"machine-family"])
	switch {
	case needs.Disk <= MaxNodeDisk:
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
		r.Warn("%s nodes take only Hyperdisk, which GKE's usual default class is not; %s", nodes, remedy)
	}
	return nil
}
