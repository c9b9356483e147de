package gke

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Kueue keeps a Job suspended until it has quota, and evicts it by suspending it again.

const kueueQueueLabel = "kueue.x-k8s.io/queue-name"

// clockSkew allows for whole seconds, and for a node's clock being behind the control plane's.
const clockSkew = 5 * time.Second

var evictedByQueue = api.Outcome{
	Reason: api.ReasonPreempted, Message: "the Job was suspended while it ran, as Kueue does to evict one",
}

// suspension is what a Job says about being suspended.
type suspension struct {
	suspended bool
	// drained is set if the Job controller has acted on the suspension, and resuming would start no pod.
	drained bool
	// changedAt is when the Job controller last acted on a suspension or on its end; zero if it never has.
	changedAt time.Time
	// queue is Kueue's, whether Chute or the cluster chose it.
	queue string
}

func readSuspension(object *batchv1.Job) suspension {
	spec := object.Spec
	s := suspension{suspended: spec.Suspend != nil && *spec.Suspend, queue: object.Labels[kueueQueueLabel]}
	for _, condition := range object.Status.Conditions {
		if condition.Type == batchv1.JobSuspended {
			s.changedAt = condition.LastTransitionTime.UTC()
			s.drained = s.suspended && condition.Status == corev1.ConditionTrue &&
				spec.Parallelism != nil && *spec.Parallelism == 0
		}
	}
	return s
}

func (s suspension) wasEverSuspended() bool { return s.suspended || !s.changedAt.IsZero() }

// wasSuspendedAfter also finds a suspension that has already ended.
func (s suspension) wasSuspendedAfter(start time.Time) bool {
	return !start.IsZero() && (s.suspended || s.changedAt.After(start.Add(clockSkew)))
}

// removed reports whether a pod's deletion was that of a suspension.
func (s suspension) removed(pod *podState) bool {
	return pod.deleted && (s.suspended || !pod.deletedAt.After(s.changedAt))
}

func (s suspension) wait() job.Wait {
	switch {
	case !s.suspended:
		return job.Wait{}
	case s.queue == "":
		return job.Wait{Reason: api.ReasonSuspended, Message: "something on the cluster has suspended the Job"}
	}
	return job.Wait{Reason: api.ReasonSuspended, Message: "Kueue has not admitted the Job from the queue " + s.queue +
		"; `kubectl describe workloads` says why"}
}
