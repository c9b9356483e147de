package gke

import (
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// snapshot is what the cluster holds of one attempt.
type snapshot struct {
	jobs   []*jobState
	pods   []*podState
	events []*eventState
	// lacksService is set if a group's Service is known to be absent.
	lacksService bool
}

// roleView is one role's Job, with the latest pod at each of its positions.
type roleView struct {
	*jobState
	pods []*podState
	// busy is set if any pod, of whatever age, still has a container.
	busy bool
	// expired is set once a deadline that Chute did not set has ended the Job.
	expired bool
	// evicted is set if the Job was suspended after it had started to run.
	evicted   bool
	succeeded api.Indexes
	// interrupted are the positions whose pods were removed with the Job's end, and so did not fail.
	interrupted api.Indexes
}

func (s snapshot) view(j *jobState) roleView {
	view := roleView{jobState: j, expired: j.failure.Reason == api.ReasonTimeout}
	latest := map[int]*podState{}
	for _, pod := range s.pods {
		if pod.job != j.name {
			continue
		}
		view.busy = view.busy || !pod.over
		// The Job controller deletes the pods before it writes why.
		view.expired = view.expired || !j.expiresAt.IsZero() && pod.wasCutShortSince(j.expiresAt)
		view.evicted = view.evicted || j.removed(pod) && !pod.startedAt.IsZero() && !pod.exitedBeforeDeletion()
		if other := latest[pod.position]; other == nil || isLater(pod, other) {
			latest[pod.position] = pod
		}
	}
	// A Job that fails deletes its other pods, and may do so before its status says why. They are not the cause.
	hasCause := j.failure.Reason == api.ReasonPreempted ||
		slices.ContainsFunc(slices.Collect(maps.Values(latest)), func(pod *podState) bool {
			return pod.outcome.IsFailure() && pod.outcome != podDeleted
		})
	done := j.done.List()
	var interrupted, outOfMemory []int
	for _, position := range slices.Sorted(maps.Keys(latest)) {
		// A program that is asked to stop may exit with 0 without having finished.
		pod := *latest[position]
		if view.cutShort(&pod) {
			interrupted = append(interrupted, position)
			continue
		}
		if hasCause && pod.outcome == podDeleted {
			pod.outcome = stoppedOnCluster
		}
		view.pods = append(view.pods, &pod)
		switch {
		case pod.outcome.Reason == api.ReasonCompleted:
			done = append(done, position)
		case pod.oomKilled:
			outOfMemory = append(outOfMemory, position) // Kubernetes takes its exit code 0 for a success.
		}
	}
	view.succeeded = api.IndexesOf(done).Without(api.IndexesOf(outOfMemory))
	view.interrupted = api.IndexesOf(interrupted)
	return view
}

// halted reports whether the Job is being ended from outside, by Chute or by a deadline.
func (v roleView) halted() bool { return v.stopped || v.expired }

// cutShort reports whether a pod was removed with the Job's end or its suspension, before its program had ended.
func (v roleView) cutShort(pod *podState) bool {
	return (v.halted() && pod.deleted || v.removed(pod)) && !pod.exitedBeforeDeletion()
}

// withExitsRead returns the snapshot with each exit code read as the request asks.
func (s snapshot) withExitsRead(run job.Run) snapshot {
	names := JobNames(run)
	read := func(jobName string, outcome api.Outcome, oomKilled bool) api.Outcome {
		role := slices.Index(names, jobName)
		if role < 0 || outcome.ExitCode == nil {
			return outcome
		}
		if exit := run.Exit(role, *outcome.ExitCode, oomKilled); exit.Reason != outcome.Reason {
			return exit
		}
		return outcome
	}
	// The cache shares its states, so they are copied.
	jobs, pods := slices.Clone(s.jobs), slices.Clone(s.pods)
	for i, j := range jobs {
		jobs[i] = new(*j)
		jobs[i].failure = read(j.name, j.failure, false)
	}
	for i, pod := range pods {
		if outcome := read(pod.job, pod.outcome, pod.oomKilled); outcome != pod.outcome {
			pods[i] = new(*pod)
			pods[i].outcome = outcome
		}
	}
	s.jobs, s.pods = jobs, pods
	return s
}

// isLater orders the pods of one position. Times are in whole seconds, and only a preempted pod gets a successor.
func isLater(a, b *podState) bool {
	return a.created.After(b.created) || a.created.Equal(b.created) && b.outcome.Reason == api.ReasonPreempted
}

func (v roleView) allSucceeded() bool { return v.succeeded.Len() == v.completions }

// ended does not wait for the Job's condition once every pod has succeeded, which saves the second for which
// the Job controller batches. A stopped Job that its queue has suspended again may never get a condition.
func (v roleView) ended() bool {
	return !v.busy && (v.complete || v.failed || v.allSucceeded() || v.stopped && v.drained)
}

// views returns the view of each role whose Job exists.
func (s snapshot) views(run job.Run) map[int]roleView {
	views := map[int]roleView{}
	for role, name := range JobNames(run) {
		i := slices.IndexFunc(s.jobs, func(j *jobState) bool { return j.name == name && !j.deleted })
		if i < 0 {
			continue
		}
		view := s.view(s.jobs[i])
		// An eviction leaves no pod behind, so only the record may show that the attempt had started.
		wasSuspended := view.evicted || view.wasSuspendedAfter(run.Attempt.StartedAt)
		view.evicted = wasSuspended && !view.halted() && !view.allSucceeded()
		views[role] = view
	}
	return views
}

// describe derives an attempt's state from its objects.
func describe(run job.Run, s snapshot) job.Observation {
	s = s.withExitsRead(run).withRestartsRead(run)
	views := s.views(run)
	roles := slices.Sorted(maps.Keys(views))
	if len(roles) == 0 {
		return job.Observation{Phase: job.PhaseAbsent}
	}
	seen := job.Observation{Partial: len(views) < len(run.Spec.Roles) || s.lacksService, UID: string(views[roles[0]].uid)}
	seen.Phase, seen.StartedAt, seen.FinishedAt = progress(run, views)
	seen.Counts = counts(run, views)
	if run.Spec.Array != nil {
		seen.Done, seen.Failed = views[0].succeeded, views[0].failedTasks()
	}
	// If no Job has ended and no container is left to stop, wait for the Job's condition, which comes in a moment.
	mayBeDecided := func(role int) bool { return views[role].busy || views[role].ended() || views[role].evicted }
	if slices.ContainsFunc(roles, mayBeDecided) {
		seen.Outcome = outcome(run, views, roles)
	}
	switch {
	case seen.Phase == job.PhaseEnded && seen.Outcome.Reason == "":
		seen.Outcome = stoppedOnCluster
	case seen.Phase == job.PhasePending:
		seen.Wait = s.wait(views, roles)
	case seen.Phase == job.PhaseRunning && run.Spec.Array != nil && views[0].isStalled():
		seen.Wait = s.stall(views[0])
	}
	if seen.Outcome.Reason == "" && seen.Wait.Reason != "" {
		seen.Outcome = s.refusal()
	}
	return seen
}

func progress(run job.Run, views map[int]roleView) (phase job.Phase, startedAt, finishedAt time.Time) {
	ended, stopping, started, wanted := true, true, 0, 0
	var starts []time.Time
	for _, view := range views {
		ended = ended && view.ended()
		stopping = stopping && (view.ended() || view.halted())
		wanted += view.completions
		positions := view.succeeded.List()
		for _, pod := range view.pods {
			if !pod.startedAt.IsZero() {
				positions, starts = append(positions, pod.position), append(starts, pod.startedAt)
			}
			finishedAt = later(finishedAt, pod.finishedAt)
		}
		started += api.IndexesOf(positions).Len()
		if view.halted() || len(view.pods) == 0 {
			finishedAt = later(finishedAt, view.finishedAt)
		}
	}
	// A group runs once all of it does, and an array once any of it does.
	running, pick := started == wanted, slices.MaxFunc[[]time.Time]
	if run.Spec.Array != nil {
		running, pick = started > 0, slices.MinFunc
	}
	if running && len(starts) > 0 {
		// Kubernetes' times are in whole seconds, so they can seem to come before the submission.
		startedAt = later(pick(starts, time.Time.Compare), run.Attempt.SubmittedAt)
	}
	switch {
	case ended && finishedAt.IsZero():
		return job.PhaseEnded, startedAt, finishedAt
	case ended:
		return job.PhaseEnded, startedAt, later(finishedAt, later(startedAt, run.Attempt.SubmittedAt))
	case stopping:
		return job.PhaseStopping, startedAt, time.Time{}
	case running:
		return job.PhaseRunning, startedAt, time.Time{}
	default:
		return job.PhasePending, time.Time{}, time.Time{}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// failedTasks are those of an array that will not be run again.
func (v roleView) failedTasks() api.Indexes {
	failed := v.givenUp.Without(v.interrupted).List()
	final := []api.Reason{api.ReasonExitCode, api.ReasonOutOfMemory, api.ReasonDiskFull, api.ReasonTimeout}
	for _, pod := range v.pods {
		if slices.Contains(final, pod.outcome.Reason) {
			failed = append(failed, pod.position)
		}
	}
	return api.IndexesOf(failed).Without(v.succeeded)
}

// isStalled reports whether an array has tasks left, and none that runs.
func (v roleView) isStalled() bool {
	return v.succeeded.Len()+v.failedTasks().Len() < v.completions && !slices.ContainsFunc(v.pods, (*podState).isActive)
}

func counts(run job.Run, views map[int]roleView) map[string]api.Counts {
	if run.Spec.Array == nil && run.Spec.Roles[0].Name == "" {
		return nil
	}
	all := map[string]api.Counts{}
	for role, view := range views {
		c := api.Counts{Succeeded: view.succeeded.Len()}
		for _, pod := range view.pods {
			switch {
			case pod.outcome.IsFailure():
				c.Failed++
			case pod.isActive():
				c.Active++
			}
		}
		if run.Spec.Array != nil {
			c.Failed = view.failedTasks().Len()
		}
		all[run.Spec.Roles[role].Name] = c
	}
	return all
}
