package gke

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Config is a namespace of a cluster. It has one of cluster, kubeconfig and inCluster.
type Config struct {
	// A GKE cluster, as projects/P/locations/L/clusters/C, reached with Google credentials.
	Cluster string `json:"cluster,omitempty"`
	// That cluster's DNS endpoint, for when Chute may not read it from the GKE API.
	Endpoint string `json:"endpoint,omitempty"`
	// The path of a kubeconfig, relative to this file.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// The context in that kubeconfig. The default is its current one.
	Context string `json:"context,omitempty"`
	// Uses the cluster in which Chute itself runs.
	InCluster bool `json:"inCluster,omitempty"`
	// The namespace of the jobs. The default is "default".
	Namespace string `json:"namespace,omitempty"`
	// The Kubernetes service account that pods run as.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// The scheduler for the pods, if not the default one. With volcano, a job's replicas are scheduled as a gang.
	SchedulerName string `json:"schedulerName,omitempty"`
	// The Kueue LocalQueue, in the namespace, that admits the jobs.
	KueueQueue string `json:"kueueQueue,omitempty"`
	// The storage class for disks above 10Gi, if not the default one.
	StorageClass string `json:"storageClass,omitempty"`
	// The kinds of node. A job gets the first that it fits.
	NodeClasses []NodeClass `json:"nodeClasses,omitempty"`
}

// address returns how to reach the target's namespace.
func (c *Config) address() Cluster {
	return Cluster{
		Name: c.Cluster, Endpoint: c.Endpoint, Kubeconfig: c.Kubeconfig, Context: c.Context,
		Namespace: cmp.Or(c.Namespace, "default"),
	}
}

// Kind implements config.TargetSettings.
func (*Config) Kind() string { return Name }

// AnchorPaths implements config.TargetSettings.
func (c *Config) AnchorPaths(folder string) {
	if c.Kubeconfig != "" && !filepath.IsAbs(c.Kubeconfig) {
		c.Kubeconfig = filepath.Join(folder, c.Kubeconfig)
	}
}

// CheckDeployable implements config.TargetSettings.
func (c *Config) CheckDeployable() error {
	if c.Cluster == "" {
		return errors.New("a function has no kubeconfig and runs in no cluster; name the cluster with `cluster`")
	}
	return nil
}

// HasNodes implements config.TargetSettings.
func (*Config) HasNodes() bool { return true }

// GoogleAccount is empty, since a pod's identity is a Kubernetes service account.
func (*Config) GoogleAccount() string { return "" }

// Hardware is empty, since a pod's size comes from `resources` alone.
func (*Config) Hardware(request.Request, job.Machine) config.Hardware { return config.Hardware{} }

// NodeClass is a kind of node, with what puts a pod there.
type NodeClass struct {
	// The name, for messages.
	Name string `json:"name" jsonschema:"required"`
	// The models of GPU or TPU that the class is for, such as l4 or v5e, and none for jobs without one.
	// The default is every job.
	Accelerators []string `json:"accelerators,omitempty"`
	// The most that one pod may ask for. What is left out has no limit.
	Max Maximum `json:"max,omitzero"`
	// Labels that the node must have.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Taints that the pod tolerates.
	Tolerations []Toleration `json:"tolerations,omitempty"`
	// The pod's runtime class, such as gvisor.
	RuntimeClass string `json:"runtimeClass,omitempty"`
	// Annotations for the pod.
	Annotations map[string]string `json:"annotations,omitempty"`
	// The storage class for disks above 10Gi on these nodes, if not the target's.
	StorageClass string `json:"storageClass,omitempty"`
}

// Takes reports whether the class is for jobs with this accelerator, which may be none.
func (c NodeClass) Takes(accelerator job.Accelerator) bool {
	return len(c.Accelerators) == 0 || slices.ContainsFunc(c.Accelerators, func(name string) bool {
		model, known := acceleratorModel(name)
		return known && model == accelerator.Type
	})
}

// acceleratorModel returns the catalogue's name for any spelling of a model, and "" for none.
func acceleratorModel(name string) (model string, known bool) {
	if gpu, isGPU := catalog.LookUpGPU(name); isGPU {
		return gpu.Name, true
	}
	if tpu, isTPU := catalog.LookUpTPU(name); isTPU {
		return tpu.Name, true
	}
	return "", name == "none"
}

// Maximum bounds one container.
type Maximum struct {
	CPU    api.CPU   `json:"cpu,omitempty"`
	Memory api.Bytes `json:"memory,omitempty"`
	Disk   api.Bytes `json:"disk,omitempty"`
}

var (
	clusterForm  = regexp.MustCompile(`^projects/[^/]+/locations/[a-z0-9-]+/clusters/[a-z0-9-]+$`)
	endpointForm = regexp.MustCompile(`^[a-z0-9.-]+\.gke\.goog$`)
)

// Validate implements config.TargetSettings.
func (c *Config) Validate(at document.Position, errs *document.Errors) {
	ways := slices.DeleteFunc([]bool{c.Cluster != "", c.Kubeconfig != "", c.InCluster}, func(set bool) bool { return !set })
	switch {
	case len(ways) != 1:
		errs.Add(at.Field("cluster"), "exactly one of `cluster`, `kubeconfig` and `inCluster` must say which cluster this is")
	case c.Endpoint != "" && c.Cluster == "":
		errs.Add(at.Field("endpoint"), "needs `cluster`")
	case c.Context != "" && c.Kubeconfig == "":
		errs.Add(at.Field("context"), "needs `kubeconfig`")
	}
	errs.Check(at.Field("cluster"), config.CheckForm(c.Cluster, clusterForm, "projects/P/locations/L/clusters/C"))
	errs.Check(at.Field("endpoint"), config.CheckForm(c.Endpoint, endpointForm, "gke-ID.LOCATION.gke.goog"))
	checkName(c.Namespace, validation.IsDNS1123Label, at.Field("namespace"), errs)
	checkName(c.ServiceAccount, validation.IsDNS1123Subdomain, at.Field("serviceAccount"), errs)
	checkName(c.SchedulerName, validation.IsDNS1123Subdomain, at.Field("schedulerName"), errs)
	checkName(c.StorageClass, validation.IsDNS1123Subdomain, at.Field("storageClass"), errs)
	checkName(c.KueueQueue, validation.IsDNS1123Subdomain, at.Field("kueueQueue"), errs)
	checkName(c.KueueQueue, validation.IsValidLabelValue, at.Field("kueueQueue"), errs)
	classes := config.Names{}
	for i, class := range c.NodeClasses {
		at := at.Field("nodeClasses").Index(i)
		errs.Check(at.Field("name"), classes.Claim(class.Name))
		class.validate(at, errs)
	}
}

func (c NodeClass) validate(at document.Position, errs *document.Errors) {
	checkNodeSelector(c.NodeSelector, at.Field("nodeSelector"), errs)
	for i, name := range c.Accelerators {
		if _, known := acceleratorModel(name); !known {
			errs.Add(at.Field("accelerators").Index(i),
				"%s is not a model such as l4 or v5e, without a count, or none", document.Quote(name))
		}
	}
	checkName(c.StorageClass, validation.IsDNS1123Subdomain, at.Field("storageClass"), errs)
	checkName(c.RuntimeClass, validation.IsDNS1123Subdomain, at.Field("runtimeClass"), errs)
	for _, key := range slices.Sorted(maps.Keys(c.Annotations)) {
		checkName(key, validation.IsQualifiedName, at.Field("annotations").Field(key), errs)
	}
	for i, toleration := range c.Tolerations {
		at := at.Field("tolerations").Index(i)
		checkName(toleration.Key, validation.IsQualifiedName, at.Field("key"), errs)
		request.CheckChoice(toleration.Operator, []string{"Equal", "Exists"}, at.Field("operator"), errs)
		request.CheckChoice(toleration.Effect, []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, at.Field("effect"), errs)
	}
}

func checkName(name string, faults func(string) []string, at document.Position, errs *document.Errors) {
	if name != "" {
		errs.Check(at, invalidInKubernetes(faults(name)))
	}
}
