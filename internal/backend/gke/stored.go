package gke

import (
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

// MaxNodeDisk is the most that a pod asks of its node's own disk, which is Autopilot's limit. More takes a volume.
const MaxNodeDisk = 10 << 30

// SpotLabel is "true" on GKE's Spot nodes.
const SpotLabel = "cloud.google.com/gke-spot"

// SelectsSpot reports whether a node selector matches only nodes that Google may take back.
func SelectsSpot(selector map[string]string) bool {
	return selector[SpotLabel] == "true" || selector["cloud.google.com/gke-preemptible"] == "true" ||
		slices.Contains([]string{"spot", "preemptible"}, selector["cloud.google.com/gke-provisioning"])
}

// Target is a namespace of a Kubernetes cluster.
type Target struct {
	Cluster
	ServiceAccount string `json:"serviceAccount,omitempty"`
	SchedulerName  string `json:"schedulerName,omitempty"`
	StorageClass   string `json:"storageClass,omitempty"`
	// KueueQueue is the LocalQueue that admits the Jobs, if one does.
	KueueQueue string `json:"kueueQueue,omitempty"`
}

// Cluster says how to reach a namespace. Without a name or a kubeconfig, it is the cluster that Chute runs in.
type Cluster struct {
	// Name is a GKE cluster's: projects/P/locations/L/clusters/C.
	Name string `json:"cluster,omitempty"`
	// Endpoint is that cluster's DNS endpoint, which saves asking the GKE API for it.
	Endpoint   string `json:"endpoint,omitempty"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
	Namespace  string `json:"namespace"`
}

// WatchKey is the same for all targets that share a namespace, and so a watcher.
func (c Cluster) WatchKey() string {
	return job.Digest([]byte(c.Name + "\n" + c.Kubeconfig + "\n" + c.Context + "\n" + c.Namespace))
}

// NodesKey is the same for all targets that share a cluster, and so its nodes.
func (c Cluster) NodesKey() string {
	c.Namespace = ""
	return c.WatchKey()
}

// Pod is what selects the node of a replica or task, and its limits there.
type Pod struct {
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	Tolerations  []Toleration      `json:"tolerations,omitempty"`
	RuntimeClass string            `json:"runtimeClass,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	// StorageClass is the node class's, and replaces the target's.
	StorageClass string `json:"storageClass,omitempty"`
	// AcceleratorResource is the accelerator's name in the pod's limits.
	AcceleratorResource string `json:"acceleratorResource,omitempty"`
	// MilliCPULimit is 0 for no limit.
	MilliCPULimit int64 `json:"milliCpuLimit,omitempty"`
	MemoryLimit   int64 `json:"memoryLimit"`
}

// Toleration lets a pod onto nodes with a taint.
type Toleration struct {
	Key string `json:"key,omitempty"`
	// Equal, which is the default, or Exists.
	Operator string `json:"operator,omitempty"`
	Value    string `json:"value,omitempty"`
	// NoSchedule, PreferNoSchedule or NoExecute. The default is all three.
	Effect string `json:"effect,omitempty"`
}

// TargetOf returns the settings of a GKE target.
func TargetOf(target job.Target) *Target { return target.Settings.(*Target) }

// PodOf returns the settings of a machine on a GKE target.
func PodOf(machine job.Machine) *Pod { return machine.Settings.(*Pod) }

// Kind implements job.TargetSettings.
func (*Target) Kind() string { return Name }

// Format implements job.TargetSettings.
func (t *Target) Format() int {
	if t.KueueQueue != "" {
		return 2
	}
	return 1
}

// Kind implements job.MachineSettings.
func (*Pod) Kind() string { return "pod" }

// Format implements job.MachineSettings.
func (p *Pod) Format() int {
	if p.StorageClass != "" {
		return 2
	}
	return 1
}

// MaxMemory implements job.MachineSettings.
func (p *Pod) MaxMemory(job.Resources) int64 { return p.MemoryLimit }

// Describe implements job.MachineSettings.
func (*Pod) Describe(requested job.Resources) string {
	return requested.String() + requested.SpotNote()
}
