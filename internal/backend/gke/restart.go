package gke

import (
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

var (
	lostNode = api.Outcome{Reason: api.ReasonPreempted, Message: "the pod lost its node"}
	// beingReplaced is the end of a pod that the Job controller runs again. It is no failure of the attempt.
	beingReplaced = api.Outcome{Reason: api.ReasonCancelled, Message: "the pod lost its node, and runs again"}
)

// withRestartsRead returns a snapshot in which a lost pod of a role with RestartAlone is no failure.
func (s snapshot) withRestartsRead(run job.Run) snapshot {
	names := JobNames(run)
	s.pods = slices.Clone(s.pods)
	for i, pod := range s.pods {
		role := slices.Index(names, pod.job)
		if role < 0 || !run.Spec.Roles[role].RestartAlone {
			continue
		}
		read := *pod // The cache shares its states.
		switch isRank0 := role == 0 && pod.position == 0; {
		case isRank0 && pod.restarts > 0 && pod.outcome.Reason == "":
			// A Job has one policy for all of its indexes, so it replaces rank 0 too if Chute is late.
			read.outcome = lostNode
		case !isRank0 && pod.outcome.Reason == api.ReasonPreempted && pod.restarts < run.Spec.Retry.Preemptions:
			read.outcome = beingReplaced
		}
		s.pods[i] = &read
	}
	return s
}
