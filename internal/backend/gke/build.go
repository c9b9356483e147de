package gke

import (
	"maps"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
)

// The labels by which Chute knows its own objects.
const (
	installationLabel = "chute-installation"
	jobLabel          = "chute-job"
	// attemptLabel holds the attempt's backend name.
	attemptLabel = "chute-attempt"
	roleLabel    = "chute-role"
	// liveLabel is on a Job until Chute has released it.
	liveLabel = "chute-live"
)

// mainContainer is the container whose exit decides. Others may be injected beside it.
const mainContainer = "main"

// Objects are what one attempt consists of.
type Objects struct {
	// Jobs has one for each role.
	Jobs []*batchv1.Job
	// Service gives a group's replicas their names; nil for other jobs.
	Service *corev1.Service
	// PodGroup has Volcano schedule a group's replicas together; nil for other jobs and schedulers.
	PodGroup *PodGroup
}

// Build returns the objects of an attempt.
func Build(run job.Run, installation string) Objects {
	var objects Objects
	for role := range run.Spec.Roles {
		objects.Jobs = append(objects.Jobs, buildJob(run, role, installation))
	}
	if run.Spec.IsGroup() {
		objects.Service = buildService(run, installation)
	}
	if isGang(run) {
		objects.PodGroup = buildPodGroup(run, installation)
		for _, member := range objects.Jobs {
			metav1.SetMetaDataAnnotation(&member.Spec.Template.ObjectMeta, podGroupAnnotation, objects.PodGroup.Name)
		}
	}
	return objects
}

func buildJob(run job.Run, role int, installation string) *batchv1.Job {
	podLabels := labels(run, installation)
	if name := run.Spec.Roles[role].Name; name != "" {
		podLabels[roleLabel] = name
	}
	built := &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{
			Name:      jobName(run, role),
			Namespace: TargetOf(run.Target).Namespace,
			Labels:    maps.Clone(podLabels),
		},
		Spec: batchv1.JobSpec{Template: podTemplate(run, role)},
	}
	built.Labels[liveLabel], built.Spec.Template.Labels = "true", podLabels
	if queue := TargetOf(run.Target).KueueQueue; queue != "" {
		built.Labels[kueueQueueLabel], built.Spec.Suspend = queue, new(true)
	}
	if array := run.Spec.Array; array != nil {
		makeIndexed(&built.Spec, run.Indexes.Len(), run.Spec.AtOnce(role, run.Indexes.Len()))
		built.Spec.BackoffLimitPerIndex = new(int32(run.Spec.Retry.Preemptions))
		built.Spec.PodFailurePolicy = failurePolicy(batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailIndex)
		built.Spec.Template.Spec.ActiveDeadlineSeconds = new(int64(run.Spec.Timeout.Seconds()))
		return built
	}
	if run.Spec.IsGroup() {
		replicas := run.Spec.Roles[role].Replicas
		makeIndexed(&built.Spec, replicas, replicas)
		built.Spec.Template.Spec.Subdomain = run.Attempt.BackendName
	}
	if run.Spec.Roles[role].RestartAlone {
		built.Spec.BackoffLimitPerIndex = new(int32(run.Spec.Retry.Preemptions))
		built.Spec.MaxFailedIndexes = new(int32(0))
		built.Spec.PodFailurePolicy = failurePolicy(batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailJob)
		return built
	}
	built.Spec.BackoffLimit = new(int32(0))
	// The limit alone would fail the Job too. The rules make its condition name the cause, which outlasts the pod.
	built.Spec.PodFailurePolicy = failurePolicy(batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailJob)
	return built
}

func makeIndexed(spec *batchv1.JobSpec, count, parallelism int) {
	spec.CompletionMode = new(batchv1.IndexedCompletion)
	spec.Completions = new(int32(count))
	spec.Parallelism = new(int32(parallelism))
}

func failurePolicy(onDisruption, onExit batchv1.PodFailurePolicyAction) *batchv1.PodFailurePolicy {
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{
		{
			Action: onDisruption,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
				{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
			},
		},
		{Action: onExit, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
			ContainerName: new(mainContainer), Operator: batchv1.PodFailurePolicyOnExitCodesOpNotIn, Values: []int32{0},
		}},
	}}
}

func buildService(run job.Run, installation string) *corev1.Service {
	selector := map[string]string{attemptLabel: run.Attempt.BackendName}
	if len(run.Spec.Roles) == 1 {
		selector = map[string]string{"job-name": jobName(run, 0)} // GKE's set-up of a TPU slice needs this selector.
	}
	return &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{
			Name:      run.Attempt.BackendName,
			Namespace: TargetOf(run.Target).Namespace,
			Labels:    labels(run, installation),
		},
		Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selector, PublishNotReadyAddresses: true},
	}
}

// jobName leaves room for a replica's number, since NAME-NUMBER is its host name.
func jobName(run job.Run, role int) string {
	name := run.Attempt.BackendName
	if len(run.Spec.Roles) == 1 {
		return name
	}
	if readable := name + "-" + run.Spec.Roles[role].Name; len(readable+"-999") <= validation.DNS1123LabelMaxLength {
		return readable
	}
	return name + "-" + strconv.Itoa(role)
}

// JobNames returns the name of each role's Job.
func JobNames(run job.Run) (names []string) {
	for role := range run.Spec.Roles {
		names = append(names, jobName(run, role))
	}
	return names
}

// labels returns Chute's own, and copies of the user's under a prefix, so that
// a request cannot match a selector that grants something.
func labels(run job.Run, installation string) map[string]string {
	all := map[string]string{installationLabel: installation, jobLabel: run.JobID, attemptLabel: run.Attempt.BackendName}
	for _, key := range slices.Sorted(maps.Keys(run.Labels)) {
		if fit := container.FitLabel(key); fit != "" {
			all["label.chute/"+fit] = container.FitLabel(run.Labels[key])
		}
	}
	return all
}
