package gke

import (
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// outcome returns the attempt's outcome, or zero if that is not decided yet.
func outcome(run job.Run, views map[int]roleView, roles []int) api.Outcome {
	succeededAt, succeeded := success(run.Spec, views)
	failedTasks := views[roles[0]].failedTasks()
	if view := views[0]; run.Spec.Array != nil && !succeeded {
		switch unfinished := failedTasks.Len()+view.succeeded.Len() < view.completions; {
		case unfinished && view.expired:
			return view.expiry()
		case unfinished && view.evicted:
			return evictedByQueue
		case unfinished, view.stopped:
			return api.Outcome{}
		}
	}
	failures := taskFailures(run, views, roles, succeeded, succeededAt)
	switch {
	case len(failures) > 0:
		return run.AttemptOutcome(run.DecisiveFailure(failures), failedTasks.Len())
	case succeeded:
		return job.Exited(0)
	default:
		return api.Outcome{}
	}
}

// taskFailures lists the failures that count for the attempt's outcome. Where the pods are gone, the Job's condition does.
func taskFailures(
	run job.Run, views map[int]roleView, roles []int, succeeded bool, succeededAt time.Time,
) []job.TaskFailure {
	var failures []job.TaskFailure
	for _, role := range roles {
		before := len(failures)
		for _, pod := range views[role].pods {
			// The result must not depend on when Chute reads it: a replica that failed before the success still counts.
			beforeSuccess := run.Spec.IsGroup() && !pod.finishedAt.IsZero() && pod.finishedAt.Before(succeededAt)
			if pod.outcome.IsFailure() && (!succeeded || beforeSuccess) {
				failures = append(failures, job.TaskFailure{
					Role: role, Position: pod.position, Outcome: pod.outcome, At: pod.finishedAt,
				})
			}
		}
		failure := views[role].failure
		switch {
		case views[role].expired:
			failure = views[role].expiry()
		case views[role].evicted:
			failure = evictedByQueue
		}
		if !succeeded && len(failures) == before && failure.IsFailure() {
			failures = append(failures, job.TaskFailure{Role: role, Position: -1, Outcome: failure})
		}
	}
	return failures
}

// success says whether the replicas that decide have all succeeded, and when. The time is zero if their pods are gone.
func success(spec *job.Spec, views map[int]roleView) (at time.Time, succeeded bool) {
	if len(views) < len(spec.Roles) {
		return at, false
	}
	deciding := spec.DecidingReplicas()
	if spec.Array != nil {
		deciding = map[int]int{0: views[0].completions}
	}
	for role, count := range deciding {
		if api.FirstIndexes(count).Without(views[role].succeeded) != "" {
			return time.Time{}, false
		}
		for _, pod := range views[role].pods {
			if pod.position < count {
				at = later(at, pod.finishedAt)
			}
		}
	}
	return at, true
}
