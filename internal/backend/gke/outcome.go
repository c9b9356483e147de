package gke

import (
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// outcome is the attempt's fate, if that is settled.
func outcome(run job.Run, views map[int]roleView, roles []int) job.Outcome {
	succeededAt, succeeded := success(run.Spec.Roles, views)
	failedTasks := views[roles[0]].failedTasks()
	if view := views[0]; run.Spec.Array != nil && !succeeded {
		switch unfinished := failedTasks.Len()+view.succeeded.Len() < view.completions; {
		case unfinished && view.expired:
			return view.expiry()
		case unfinished && view.evicted:
			return evictedByQueue
		case unfinished, view.stopped:
			return job.Outcome{}
		}
	}
	failures := taskFailures(run, views, roles, succeeded, succeededAt)
	switch {
	case len(failures) > 0:
		return run.Blame(run.DecisiveFailure(failures), failedTasks.Len())
	case succeeded:
		return job.Exited(0)
	default:
		return job.Outcome{}
	}
}

// taskFailures lists the failures that bear on the attempt's fate. A Job's own words stand in for pods that are gone.
func taskFailures(
	run job.Run, views map[int]roleView, roles []int, succeeded bool, succeededAt time.Time,
) []job.TaskFailure {
	var failures []job.TaskFailure
	for _, role := range roles {
		before := len(failures)
		for _, pod := range views[role].pods {
			// The result must not depend on when Chute looks: a replica that failed before the success still counts.
			if inTime := run.Spec.IsGroup() && !pod.finishedAt.IsZero() && pod.finishedAt.Before(succeededAt); pod.outcome.IsFailure() && (!succeeded || inTime) {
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

// success asks the chief, else worker 0 if there are parameter servers, else all
// workers, else everyone but those servers. The time is zero if their pods are gone.
func success(roles []job.Role, views map[int]roleView) (at time.Time, succeeded bool) {
	if len(views) < len(roles) {
		return at, false
	}
	named := func(names ...string) int {
		return slices.IndexFunc(roles, func(r job.Role) bool { return slices.Contains(names, r.Name) })
	}
	// deciding says how many of each role's first replicas must succeed.
	deciding := map[int]int{}
	switch chief, worker, servers := named("chief", "master"), named("worker"), named("ps"); {
	case chief >= 0:
		deciding[chief] = views[chief].completions
	case worker >= 0 && servers >= 0:
		deciding[worker] = 1
	case worker >= 0:
		deciding[worker] = views[worker].completions
	default:
		for role, view := range views {
			if role != servers || len(roles) == 1 {
				deciding[role] = view.completions
			}
		}
	}
	for role, count := range deciding {
		if job.FirstIndexes(count).Without(views[role].succeeded) != "" {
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
