package gke

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// This file reduces each object to the few fields that decide its attempt's state,
// so that a watcher can hold tens of thousands.

var (
	stoppedOnCluster = api.Outcome{Reason: api.ReasonCancelled, Message: "stopped on the cluster"}
	podDeleted       = api.Outcome{Reason: api.ReasonInfrastructure, Message: "the pod was deleted"}
)

// meta is what the states of all objects have.
type meta struct {
	name, attempt string
	uid           types.UID
}

func metaOf(object metav1.Object) meta {
	return meta{name: object.GetName(), attempt: object.GetLabels()[attemptLabel], uid: object.GetUID()}
}

// GetObjectMeta gives a cache the object's key.
func (m meta) GetObjectMeta() metav1.Object { return &metav1.ObjectMeta{Name: m.name} }

func (m meta) indexKey() string { return m.attempt }

type jobState struct {
	meta
	suspension
	completions int
	// stopped is set once Chute has asked the Job to stop.
	stopped, complete, failed bool
	// deadline is one that something else gave the Job, such as a webhook, and expiresAt is when it passes.
	deadline  time.Duration
	expiresAt time.Time
	// deleted is set while the Job waits for its pods to go first.
	deleted bool
	// failure is the cause that the Job's conditions give. It appears before failed is set.
	failure       api.Outcome
	done, givenUp api.Indexes
	finishedAt    time.Time
}

func readJob(object *batchv1.Job) *jobState {
	s := &jobState{
		meta: metaOf(object), completions: int(*cmp.Or(object.Spec.Completions, new(int32(1)))),
		deleted: object.DeletionTimestamp != nil, suspension: readSuspension(object),
		done: api.Indexes(object.Status.CompletedIndexes), givenUp: api.Indexes(*cmp.Or(object.Status.FailedIndexes, new(""))),
	}
	s.readDeadline(object)
	for _, condition := range object.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		switch condition.Type {
		case batchv1.JobComplete:
			s.complete, s.done, s.finishedAt = true, api.FirstIndexes(s.completions), condition.LastTransitionTime.UTC()
		case batchv1.JobFailed:
			s.failed, s.finishedAt = true, condition.LastTransitionTime.UTC()
			fallthrough
		case batchv1.JobFailureTarget:
			s.failure = s.readFailure(condition)
		}
	}
	return s
}

// stopDeadline is the activeDeadlineSeconds by which Chute stops a Job. Any other value is someone else's.
const stopDeadline = 1

func (s *jobState) readDeadline(object *batchv1.Job) {
	switch seconds := object.Spec.ActiveDeadlineSeconds; {
	case seconds == nil:
	case *seconds == stopDeadline:
		s.stopped = true
	default:
		s.deadline = time.Duration(*seconds) * time.Second
		if start := object.Status.StartTime; start != nil {
			s.expiresAt = start.Add(s.deadline)
		}
	}
}

// expiry is the outcome of a Job that someone else's deadline has ended.
func (s *jobState) expiry() api.Outcome {
	return api.Outcome{Reason: api.ReasonTimeout, Message: "the cluster ended the Job after " +
		job.FormatDuration(s.deadline) + ", by an activeDeadlineSeconds that Chute did not set"}
}

var exitCodeText = regexp.MustCompile(`failed with exit code (\d+)`)

func (s *jobState) readFailure(condition batchv1.JobCondition) api.Outcome {
	switch match := exitCodeText.FindStringSubmatch(condition.Message); {
	case condition.Reason == batchv1.JobReasonDeadlineExceeded && s.stopped:
		return stoppedOnCluster
	case condition.Reason == batchv1.JobReasonDeadlineExceeded:
		return s.expiry()
	case strings.Contains(condition.Message, string(corev1.DisruptionTarget)),
		condition.Reason == batchv1.JobReasonMaxFailedIndexesExceeded:
		return lostNode
	case match != nil && (match[1] == "137" || match[1] == "143"):
		// This is read only once the pod is gone, so the signal was that of its deletion.
		return podDeleted
	case match != nil:
		code, _ := strconv.Atoi(match[1]) // They are digits.
		return job.Exited(code)
	default:
		return api.Outcome{Reason: api.ReasonInfrastructure, Message: "the pod failed and is gone: " + condition.Message}
	}
}

type podState struct {
	meta
	job      string
	position int
	created  time.Time
	// restarts counts the pods that were lost at this position before.
	restarts int
	// over is set once no container runs, and deleted once its deletion has been requested.
	over, deleted, scheduled bool
	// outcome is that of the main container, if it has ended or is being taken away.
	outcome api.Outcome
	// oomKilled is set if the kernel killed a process of that container for memory.
	oomKilled bool
	wait      job.Wait

	startedAt, finishedAt, deletedAt time.Time
}

func (s *podState) isWaiting() bool { return s.startedAt.IsZero() && !s.over }
func (s *podState) isActive() bool  { return !s.startedAt.IsZero() && s.outcome.Reason == "" }

// exitedBeforeDeletion reports whether a deleted pod's result is its program's own.
func (s *podState) exitedBeforeDeletion() bool {
	return !s.finishedAt.IsZero() && s.finishedAt.Before(s.deletedAt)
}

// wasCutShortSince reports whether the pod was deleted at or after a time, before its program had ended.
func (s *podState) wasCutShortSince(t time.Time) bool {
	return s.deleted && !s.deletedAt.Before(t) && !s.exitedBeforeDeletion()
}

func readPod(pod *corev1.Pod) *podState {
	s := &podState{
		meta: metaOf(pod), job: pod.Labels[batchv1.JobNameLabel], created: pod.CreationTimestamp.Time,
		over:    pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		deleted: pod.DeletionTimestamp != nil, scheduled: pod.Spec.NodeName != "",
	}
	// A Job that is not indexed sets neither annotation, and 0 is right for its one pod.
	s.position, _ = strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	s.restarts, _ = strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation])
	var main corev1.ContainerState
	isMain := func(c corev1.ContainerStatus) bool { return c.Name == mainContainer }
	if i := slices.IndexFunc(pod.Status.ContainerStatuses, isMain); i >= 0 {
		main = pod.Status.ContainerStatuses[i].State
	}
	switch {
	case main.Running != nil:
		s.startedAt = main.Running.StartedAt.UTC()
	case main.Terminated != nil:
		s.startedAt, s.finishedAt = main.Terminated.StartedAt.UTC(), main.Terminated.FinishedAt.UTC()
		s.oomKilled = main.Terminated.Reason == "OOMKilled"
	default:
		s.wait = podWait(pod)
	}
	if s.deleted {
		s.deletedAt = deletedAt(pod)
	}
	s.outcome = podOutcome(pod, main.Terminated)
	return s
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// podOutcome asks what happened to the pod before it reads the exit code: a
// container that was killed for any cause exits with 137.
func podOutcome(pod *corev1.Pod, exit *corev1.ContainerStateTerminated) api.Outcome {
	status, disruption := pod.Status, podCondition(pod, corev1.DisruptionTarget)
	failed, deleted := status.Phase == corev1.PodFailed, pod.DeletionTimestamp != nil
	disrupted := disruption.Status == corev1.ConditionTrue ||
		slices.Contains([]string{"Terminated", "NodeShutdown", "Shutdown"}, status.Reason)
	switch {
	case status.Phase == corev1.PodSucceeded:
		return job.Exited(0)
	case exit == nil && !failed && !deleted:
		return api.Outcome{}
	case status.Reason == "Evicted":
		return evictionOutcome(status.Message)
	case disrupted:
		return api.Outcome{
			Reason:  api.ReasonPreempted,
			Message: "the pod lost its node: " + cmp.Or(disruption.Message, status.Message),
		}
	case status.Reason == "DeadlineExceeded" && pod.Spec.ActiveDeadlineSeconds != nil:
		return job.TimedOut(time.Duration(*pod.Spec.ActiveDeadlineSeconds) * time.Second)
	case deleted && (exit == nil || exit.FinishedAt.IsZero() || !exit.FinishedAt.Time.Before(deletedAt(pod))):
		return podDeleted
	case exit == nil:
		return api.Outcome{
			Reason:  api.ReasonInfrastructure,
			Message: "the pod failed before its container ran: " + status.Reason + " " + status.Message,
		}
	default:
		return exitOutcome(exit)
	}
}

// fullDiskText is how the kubelet evicts for the limit of a pod, a container or a volume, and for a full node.
var fullDiskText = regexp.MustCompile(`ephemeral local storage usage exceeds|its local ephemeral storage limit|` +
	`Usage of EmptyDir volume|low on resource: (ephemeral-storage|inodes)`)

func evictionOutcome(message string) api.Outcome {
	switch {
	case strings.Contains(message, "resource: memory"):
		return api.Outcome{Reason: api.ReasonOutOfMemory, Message: message}
	case fullDiskText.MatchString(message):
		return api.Outcome{
			Reason:  api.ReasonDiskFull,
			Message: "the pod was evicted for a full disk, so ask for more in `resources.disk`: " + strings.TrimSpace(message),
		}
	default:
		return api.Outcome{Reason: api.ReasonInfrastructure, Message: "the pod was evicted: " + message}
	}
}

func deletedAt(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, new(int64(0)))) * time.Second)
}

// exitOutcome leaves it to job.Run.Exit to say whether the code means out of memory.
func exitOutcome(exit *corev1.ContainerStateTerminated) api.Outcome {
	if exit.Reason == "ContainerStatusUnknown" {
		// The kubelet makes up the code 137 for a container that it has lost.
		return api.Outcome{Reason: api.ReasonInfrastructure, Message: "the node lost the container: " + exit.Message}
	}
	outcome := job.Exited(int(exit.ExitCode))
	if exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun" {
		outcome.Message += ": " + exit.Message
	}
	return outcome
}

// schedulerSuffix is what the scheduler says after the cause: the remedies that it tried in vain.
var schedulerSuffix = regexp.MustCompile(`(?s)\.?( (no new claims to deallocate|preemption:).*)?$`)

func podWait(pod *corev1.Pod) job.Wait {
	if scheduling := podCondition(pod, corev1.PodScheduled); scheduling.Status == corev1.ConditionFalse {
		shortage := cmp.Or(schedulerSuffix.ReplaceAllString(scheduling.Message, ""), scheduling.Reason)
		if len(pod.Spec.NodeSelector) > 0 {
			shortage += "; it needs a node with " + formatSelector(pod.Spec.NodeSelector)
		}
		return job.Wait{Reason: api.ReasonUnschedulable, Message: "no node can take the pod yet: " + shortage}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := cmp.Or(status.State.Waiting, new(corev1.ContainerStateWaiting)); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable":
			return job.Wait{Reason: api.ReasonImagePull, Message: "cannot pull " + status.Image + ": " + waiting.Message}
		case "CreateContainerConfigError", "CreateContainerError":
			return job.Wait{Reason: api.ReasonContainerSetup, Message: "the container cannot be created: " + waiting.Message}
		}
	}
	return job.Wait{}
}

// eventState is a Kubernetes event that explains a wait.
type eventState struct {
	meta
	// subject is the Job or the pod that it is about.
	subject meta
	wait    job.Wait
	time    time.Time
}

// explanatoryEvents leaves out the events that every job has. A field selector can only list what it excludes.
const explanatoryEvents = "reason!=SuccessfulCreate,reason!=SuccessfulDelete,reason!=Completed," +
	"reason!=Scheduled,reason!=FailedScheduling,reason!=Pulled,reason!=Created,reason!=Started,reason!=Killing"

// indexKey leaves out the events that explain nothing.
func (e *eventState) indexKey() string {
	if e.wait.Reason == "" {
		return ""
	}
	return string(e.subject.uid)
}

func readEvent(event *corev1.Event) *eventState {
	s := &eventState{
		meta: metaOf(event), subject: meta{name: event.InvolvedObject.Name, uid: event.InvolvedObject.UID},
		time: cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time),
	}
	switch text := event.Message; event.Reason {
	case "FailedCreate":
		s.wait = job.Wait{
			Reason:  api.ReasonPodRefused,
			Message: "the cluster refuses the pod: " + strings.TrimPrefix(text, "Error creating: "),
		}
		if quotaText.MatchString(text) {
			s.wait.Reason = api.ReasonQuota
		}
	case "TriggeredScaleUp":
		s.wait = job.Wait{Reason: api.ReasonScalingUp, Message: "the autoscaler is adding a node: " + text}
	case "NotTriggerScaleUp":
		s.wait = job.Wait{Reason: api.ReasonUnschedulable, Message: "the autoscaler will add no node: " + text}
	case "FailedScaleUp":
		s.wait = job.Wait{Reason: api.ReasonStockOut, Message: "the autoscaler could not add a node: " + text}
		if strings.Contains(strings.ToLower(text), "quota") {
			s.wait.Reason = api.ReasonQuota
		}
	case "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox":
		s.wait = job.Wait{Reason: api.ReasonContainerSetup, Message: text}
	case "Pulling":
		s.wait = job.Wait{Reason: api.ReasonScheduling, Message: text}
	}
	return s
}

// beforeScheduling reports whether the event is about finding a node, and so is stale once there is one.
func (e *eventState) beforeScheduling() bool {
	return e.wait.Reason != api.ReasonContainerSetup && e.wait.Reason != api.ReasonScheduling
}
