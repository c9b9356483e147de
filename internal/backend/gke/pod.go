package gke

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

func platformOf(machine job.Machine) container.Platform {
	return container.Platform{
		TaskIndex:    "$JOB_COMPLETION_INDEX",
		ReplicaIndex: "$JOB_COMPLETION_INDEX",
		HasSubPaths:  true,
		IsArm:        selectsArm(PodOf(machine).NodeSelector),
	}
}

func selectsArm(selector map[string]string) bool {
	return selector[corev1.LabelArchStable] == "arm64" ||
		catalog.IsArm(selector["cloud.google.com/machine-family"]) || catalog.IsArm(selector[corev1.LabelInstanceTypeStable])
}

func podTemplate(run job.Run, role int) corev1.PodTemplateSpec {
	c, machine, target := container.For(run, role, platformOf(run.Machines[role])), run.Machines[role], TargetOf(run.Target)
	switch {
	case machine.Accelerator.Topology != "":
		c.SetDefault("JAX_PLATFORMS", "tpu,cpu")
	case machine.Accelerator.Count > 0:
		c.SetDefault("JAX_PLATFORMS", "cuda,cpu")
		c.AppendDriverPaths()
	}
	if run.Spec.IsGroup() {
		addPeers(&c, run)
	}
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy:      corev1.RestartPolicyNever,
		EnableServiceLinks: new(false),
		ServiceAccountName: target.ServiceAccount,
		SchedulerName:      target.SchedulerName,
		SecurityContext: &corev1.PodSecurityContext{
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: mainContainer, Image: c.Image, Command: literals(c.Command), Args: literals(c.Args), Env: environment(c, run),
			Resources: requirements(machine, c.Mounts),
		}},
	}}
	selectNodes(&template, PodOf(machine))
	keepFromScaleDown(&template)
	if run.Attempt.OnDemand && !SelectsSpot(PodOf(machine).NodeSelector) {
		template.Spec.Affinity = awayFromSpot()
	}
	addVolumes(&template, c.Mounts, machine, cmp.Or(PodOf(machine).StorageClass, target.StorageClass))
	return template
}

func selectNodes(template *corev1.PodTemplateSpec, pod *Pod) {
	template.Annotations, template.Spec.NodeSelector = maps.Clone(pod.Annotations), pod.NodeSelector
	if pod.RuntimeClass != "" {
		template.Spec.RuntimeClassName = &pod.RuntimeClass
	}
	for _, t := range pod.Tolerations {
		template.Spec.Tolerations = append(template.Spec.Tolerations, corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect),
		})
	}
}

const safeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// keepFromScaleDown asks the autoscaler not to evict the pod, unless its node class sets the annotation itself.
// Autopilot does not allow that for Spot pods or with a custom compute class.
func keepFromScaleDown(template *corev1.PodTemplateSpec) {
	selector := template.Spec.NodeSelector
	_, isSet := template.Annotations[safeToEvictAnnotation]
	if !isSet && !SelectsSpot(selector) && selector[computeClassLabel] == "" {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, safeToEvictAnnotation, "false")
	}
}

// awayFromSpot is needed because a Spot pool has a taint only if its owner gave it one.
func awayFromSpot() *corev1.Affinity {
	notSpot := corev1.NodeSelectorRequirement{
		Key: SpotLabel, Operator: corev1.NodeSelectorOpNotIn, Values: []string{"true"},
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{notSpot}}},
		},
	}}
}

func addPeers(c *container.Container, run job.Run) {
	host := func(role, replica int) string {
		return jobName(run, role) + "-" + strconv.Itoa(replica) + "." + run.Attempt.BackendName
	}
	c.SetCoordinator(host(0, 0))
	if run.Spec.Roles[0].Name == "" {
		return
	}
	cluster := map[string][]string{}
	for i, role := range run.Spec.Roles {
		for replica := range role.Replicas {
			cluster[role.Name] = append(cluster[role.Name], host(i, replica)+":"+container.TensorFlowPort)
		}
	}
	encoded, _ := json.Marshal(cluster) // Strings always encode.
	c.Env["CHUTE_CLUSTER"] = string(encoded)
}

func environment(c container.Container, run job.Run) (env []corev1.EnvVar) {
	from := map[string]*corev1.EnvVarSource{}
	if run.Spec.IsGroup() && run.Spec.Roles[0].Name == "" {
		delete(c.Env, "CHUTE_TASK_INDEX")
		for _, name := range []string{"CHUTE_TASK_INDEX", "CHUTE_NODE_RANK", "RANK", "JAX_PROCESS_ID"} {
			if _, isSet := c.Env[name]; !isSet {
				from[name] = &corev1.EnvVarSource{
					FieldRef: &corev1.ObjectFieldSelector{
						FieldPath: "metadata.annotations['" + batchv1.JobCompletionIndexAnnotation + "']",
					},
				}
			}
		}
	}
	for name, reference := range run.Target.Secrets {
		secret, key, _ := strings.Cut(reference, "/")
		from[name] = &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
		}
		delete(c.Env, name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, corev1.EnvVar{Name: name, Value: literal(c.Env[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		env = append(env, corev1.EnvVar{Name: name, ValueFrom: from[name]})
	}
	return env
}

// literal keeps the kubelet from expanding $(NAME) and $$.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func literals(texts []string) (escaped []string) {
	for _, text := range texts {
		escaped = append(escaped, literal(text))
	}
	return escaped
}

func bytesOf(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }

func requirements(m job.Machine, mounts []container.Mount) corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(m.MilliCPU, resource.DecimalSI),
			corev1.ResourceMemory: bytesOf(m.Memory),
		},
		Limits: corev1.ResourceList{corev1.ResourceMemory: bytesOf(PodOf(m).MemoryLimit)},
	}
	if PodOf(m).MilliCPULimit > 0 {
		r.Limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(PodOf(m).MilliCPULimit, resource.DecimalSI)
	}
	if m.Disk > 0 && fitsOnNode(m.Disk, mounts) {
		r.Requests[corev1.ResourceEphemeralStorage] = bytesOf(m.Disk)
		// A limit would also bound the files that the buckets' sidecar holds until they are uploaded.
		if len(mounts) == 0 {
			r.Limits[corev1.ResourceEphemeralStorage] = bytesOf(m.Disk)
		}
	}
	if m.Accelerator.Count > 0 {
		name := corev1.ResourceName(PodOf(m).AcceleratorResource)
		count := *resource.NewQuantity(m.Accelerator.Count, resource.DecimalSI)
		r.Requests[name], r.Limits[name] = count, count
	}
	return r
}
