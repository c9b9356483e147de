package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chutejobs/chute/internal/catalog"
	"github.com/chutejobs/chute/internal/document"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/request"
)

// GKE is a namespace of a cluster. It has one of cluster, kubeconfig and inCluster.
type GKE struct {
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

// Place returns how to reach the target's namespace.
func (g *GKE) Place() job.Cluster {
	return job.Cluster{Name: g.Cluster, Endpoint: g.Endpoint, Kubeconfig: g.Kubeconfig, Context: g.Context, Namespace: cmp.Or(g.Namespace, "default")}
}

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
	Tolerations []job.Toleration `json:"tolerations,omitempty"`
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
	CPU    request.CPU   `json:"cpu,omitempty"`
	Memory request.Bytes `json:"memory,omitempty"`
	Disk   request.Bytes `json:"disk,omitempty"`
}

var (
	clusterForm  = regexp.MustCompile(`^projects/[^/]+/locations/[a-z0-9-]+/clusters/[a-z0-9-]+$`)
	endpointForm = regexp.MustCompile(`^[a-z0-9.-]+\.gke\.goog$`)
)

func (g *GKE) validate(at document.Place, errs *document.Errors) {
	ways := slices.DeleteFunc([]bool{g.Cluster != "", g.Kubeconfig != "", g.InCluster}, func(set bool) bool { return !set })
	switch {
	case len(ways) != 1:
		errs.Add(at.Field("cluster"), "exactly one of `cluster`, `kubeconfig` and `inCluster` must say which cluster this is")
	case g.Endpoint != "" && g.Cluster == "":
		errs.Add(at.Field("endpoint"), "needs `cluster`")
	case g.Context != "" && g.Kubeconfig == "":
		errs.Add(at.Field("context"), "needs `kubeconfig`")
	}
	checkForm(g.Cluster, clusterForm, "projects/P/locations/L/clusters/C", at.Field("cluster"), errs)
	checkForm(g.Endpoint, endpointForm, "gke-ID.LOCATION.gke.goog", at.Field("endpoint"), errs)
	checkName(g.Namespace, validation.IsDNS1123Label, at.Field("namespace"), errs)
	checkName(g.ServiceAccount, validation.IsDNS1123Subdomain, at.Field("serviceAccount"), errs)
	checkName(g.SchedulerName, validation.IsDNS1123Subdomain, at.Field("schedulerName"), errs)
	checkName(g.StorageClass, validation.IsDNS1123Subdomain, at.Field("storageClass"), errs)
	checkName(g.KueueQueue, validation.IsDNS1123Subdomain, at.Field("kueueQueue"), errs)
	checkName(g.KueueQueue, validation.IsValidLabelValue, at.Field("kueueQueue"), errs)
	classes := names{}
	for i, class := range g.NodeClasses {
		at := at.Field("nodeClasses").Index(i)
		errs.Check(at.Field("name"), classes.claim(class.Name))
		class.validate(at, errs)
	}
}

func (c NodeClass) validate(at document.Place, errs *document.Errors) {
	request.CheckNodeSelector(c.NodeSelector, at.Field("nodeSelector"), errs)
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

func checkName(name string, faults func(string) []string, at document.Place, errs *document.Errors) {
	if name != "" {
		errs.Check(at, request.Kubernetes(faults(name)))
	}
}
