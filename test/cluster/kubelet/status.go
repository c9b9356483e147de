package kubelet

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// reportProgress leaves a pod that is ending to reportEnd, so that its
// containers' exit codes and the reason for them appear together.
func (p *pod) reportProgress() {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	containers := p.containerStatuses()
	if p.allowed.Err() == nil && !hasEnded(phaseOf(containers)) {
		p.writeStatus(func(status *corev1.PodStatus) { p.describe(status, containers) })
	}
}

func (p *pod) reportEnd() {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	cause := context.Cause(p.allowed)
	p.writeStatus(func(status *corev1.PodStatus) {
		p.describe(status, p.containerStatuses())
		switch evicted, isEvicted := errors.AsType[*eviction](cause); {
		case isEvicted:
			status.Phase, status.Reason, status.Message = corev1.PodFailed, "Evicted", evicted.message
			if evicted.isPressure {
				setDisrupted(status)
			}
		case errors.Is(cause, errDeadline):
			status.Phase, status.Reason = corev1.PodFailed, "DeadlineExceeded"
			status.Message = "Pod was active on the node longer than the specified deadline"
		case errors.Is(cause, errShutdown):
			status.Phase, status.Reason = corev1.PodFailed, "Terminated"
			status.Message = "Pod was terminated in response to imminent node shutdown."
			setDisrupted(status)
		}
	})
}

func setDisrupted(status *corev1.PodStatus) {
	setCondition(status, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
		Reason: corev1.PodReasonTerminationByKubelet, Message: status.Message,
	})
}

// containerStatuses is in order of name, like the real kubelet's, and not of the spec.
func (p *pod) containerStatuses() (statuses []corev1.ContainerStatus) {
	for _, c := range p.containers {
		state := c.currentState()
		running := state.Running != nil
		statuses = append(statuses,
			corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, State: state, Ready: running, Started: &running})
	}
	slices.SortFunc(statuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	return statuses
}

func phaseOf(containers []corev1.ContainerStatus) corev1.PodPhase {
	phase := corev1.PodSucceeded
	for _, c := range containers {
		switch {
		case c.State.Waiting != nil:
			return corev1.PodPending
		case c.State.Running != nil:
			phase = corev1.PodRunning
		case c.State.Terminated.ExitCode != 0 && phase != corev1.PodRunning:
			phase = corev1.PodFailed
		}
	}
	return phase
}

func (p *pod) describe(status *corev1.PodStatus, containers []corev1.ContainerStatus) {
	status.Phase, status.ContainerStatuses = phaseOf(containers), containers
	status.StartTime, status.HostIP = &p.startTime, nodeAddress
	ready := corev1.PodCondition{Status: corev1.ConditionFalse}
	switch {
	case status.Phase == corev1.PodSucceeded:
		ready.Reason = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		ready.Reason = "PodFailed"
	case slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return !c.Ready }):
		ready.Reason = "ContainersNotReady"
	default:
		ready.Status = corev1.ConditionTrue
	}
	setCondition(status, corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue})
	for _, ready.Type = range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		setCondition(status, ready)
	}
}

func setCondition(status *corev1.PodStatus, condition corev1.PodCondition) {
	condition.LastTransitionTime = metav1.Now()
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}

// writeStatus keeps what others wrote, such as an eviction's condition or a final phase.
func (p *pod) writeStatus(change func(*corev1.PodStatus)) {
	pods := p.kubelet.opts.Core.Pods(p.object.Namespace)
	write := func() error {
		if p.latest.UID != p.object.UID || hasEnded(p.latest.Status.Phase) {
			return nil
		}
		changed := p.latest.DeepCopy()
		change(&changed.Status)
		written, err := pods.UpdateStatus(p.exists, changed, metav1.UpdateOptions{})
		if err == nil {
			p.latest = written
		} else if apierrors.IsConflict(err) {
			fresh, err := pods.Get(p.exists, p.object.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			p.latest = fresh
		}
		return err
	}
	p.persist("write the status of", func() error { return retry.RetryOnConflict(retry.DefaultRetry, write) })
}

// event is best effort, like the real kubelet's.
func (p *pod) event(fieldPath, kind, reason, message string) {
	object, now := p.object, metav1.Now()
	_, _ = p.kubelet.opts.Core.Events(object.Namespace).Create(p.exists, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: object.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "v1", Kind: "Pod", Namespace: object.Namespace, Name: object.Name, UID: object.UID, FieldPath: fieldPath,
		},
		Type: kind, Reason: reason, Message: message, Count: 1, FirstTimestamp: now, LastTimestamp: now,
		Source: corev1.EventSource{Component: "kubelet", Host: object.Spec.NodeName},
	}, metav1.CreateOptions{})
}

// persist repeats a call for as long as the pod exists, to outlast a restart of the API server.
func (p *pod) persist(action string, call func() error) {
	for ; p.exists.Err() == nil; pause(p.exists, 200*time.Millisecond) {
		switch err := call(); {
		case err == nil, apierrors.IsNotFound(err):
			return
		case apierrors.IsInvalid(err):
			slog.Error("the kubelet cannot "+action+" a pod", "pod", p.object.Name, "error", err)
			return
		}
	}
}
