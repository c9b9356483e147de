package console

import (
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// advise says what the owner can do. The job's own message says what happened.
func advise(r *job.Record, exceedsLimit bool) string {
	switch {
	case r.Abandoned:
		return "" // The page warns of that instead.
	case r.Reason == api.ReasonBackendUnavailable, r.Reason == api.ReasonStorageUnavailable:
		return "Chute keeps trying. If this lasts, `chute doctor` looks for the cause."
	case r.State == api.Restarting, r.State == api.Stopping:
		return "" // The reason is that of one attempt, and the job may yet succeed.
	case r.State == api.Succeeded:
		return r.MemoryAdvice()
	case exceedsLimit:
		return "It cannot start under the queue's present limits. Ask the operator to raise them, " +
			"or cancel it and send a request that fits."
	case r.IsPack() && r.State.Terminal():
		return "Each of its jobs has an outcome of its own, and may have run again in another pack."
	case r.Reason == api.ReasonInfrastructure && r.Current() == nil, r.LacksManifest():
		return "`chute doctor` checks the work bucket, which holds pipelines' lists of items and packs' manifests."
	case r.Pipeline != "" && r.Reason == api.ReasonDependencyFailed:
		return "Resume its pipeline, which runs only the jobs that did not succeed."
	case r.Reason == api.ReasonPaused && r.HeldBy == "":
		return "It is held by an hourly limit, which guards against loops. Waiting does not release it: " +
			"the operator must raise `maxPerHour` above the last hour's jobs."
	case r.AwaitsPack() && r.PackSize() == 1:
		return ""
	}
	return adviseOnReason(r)
}

// adviseOnReason suggests only settings that the job does not have yet.
func adviseOnReason(r *job.Record) string {
	switch {
	case r.Reason == api.ReasonExitCode:
		return "The program itself failed, so its log has the cause. " + adviseOnFailures(r)
	case r.Reason == api.ReasonOutOfMemory && hasShape(r, func(s job.Shape) bool { return s.MemoryStep > 0 }):
		return "It had all the memory that it could get. Raise `retry.maxMemory`, or make the program need less."
	case r.Reason == api.ReasonPreempted && hasShape(r, usesSpot) && !hasShape(r, func(s job.Shape) bool { return s.OnDemand }):
		return "A Spot machine was taken back. A higher `retry.preemptions` allows more attempts, " +
			"and `retry.onDemand` a last one without Spot."
	}
	return advice[r.Reason]
}

func adviseOnFailures(r *job.Record) string {
	switch policy := r.Spec.Retry; {
	case policy.Failures == 0:
		return "If a second try could succeed, set `retry.failures`."
	case len(policy.ExitCodes) > 0 && (r.ExitCode == nil || !slices.Contains(policy.ExitCodes, *r.ExitCode)):
		return "It was not tried again, since `retry.exitCodes` does not list this exit code."
	default:
		return fmt.Sprintf("Trying again did not help: `retry.failures` is %d.", policy.Failures)
	}
}

// hasShape reports whether the job could run in some such form.
func hasShape(r *job.Record, is func(job.Shape) bool) bool {
	return slices.ContainsFunc(r.Spec.Targets, func(t job.Target) bool { return slices.ContainsFunc(t.Shapes, is) })
}

func usesSpot(s job.Shape) bool {
	return slices.ContainsFunc(s.Machines, func(m job.Machine) bool { return m.Spot })
}

// advice is for the reasons where it does not depend on the job.
var advice = map[api.Reason]string{
	api.ReasonOutOfMemory:      "Raise `resources.memory`, or set `retry.maxMemory` to try again with more.",
	api.ReasonDiskFull:         "Raise `resources.disk`, or have the program remove the files that it no longer needs.",
	api.ReasonPreempted:        "The machine was taken back. A higher `retry.preemptions` allows more attempts.",
	api.ReasonInfrastructure:   "The machine failed, not the program. `retry.preemptions` also counts these faults.",
	api.ReasonTimeout:          "Raise `timeout`, or look in the log for where it was stuck.",
	api.ReasonImagePull:        "Check the image's name and tag, and that the job's service account may read its registry.",
	api.ReasonNoCapacity:       "Add another of `targets`, raise `startDeadline`, or ask for a more common machine.",
	api.ReasonLost:             "Look on the target for anything that still runs before you retry.",
	api.ReasonBackendRefused:   "`chute plan` shows the object that was sent.",
	api.ReasonInputMissing:     "Upload the input, then retry.",
	api.ReasonOutputMissing:    "The program must write each output file at the path in its variable.",
	api.ReasonDependencyFailed: "Once the job that it waited for has been sent or retried, retry this one.",
	api.ReasonStepFailed:       "Correct what made its jobs fail, then resume it. Only the jobs that did not succeed run again.",
	api.ReasonInvalid:          "Fix the request and send it again. `chute plan FILE` checks one without running it.",
	api.ReasonDenied:           "Change the request, or ask the operator to change `policy`.",
	api.ReasonKeyConflict:      "Give the request another `key`.",
	api.ReasonInLine:           "It starts by itself once the queue has room. A higher `priority` goes first.",
	api.ReasonPacking:          "A lower `pack.wait` or `pack.size` would start it sooner.",
	api.ReasonQuota:            "It starts once other machines end, or once the project's quota is raised.",
	api.ReasonStockOut: "Google has no such machine free there now. " +
		"A request with further `targets` moves on at its `startDeadline`.",
	api.ReasonUnschedulable: "It starts once a node fits it. The page of queues shows each cluster's room.",
	api.ReasonSuspended:     "It starts once the cluster resumes it. With Kueue, check the queue's name and its quota.",
	api.ReasonPodRefused:    "Look at the namespace's quotas and admission policies.",
	api.ReasonPaused:        "It stays held until someone runs that command. It keeps its place in the queue.",
	api.ReasonOverBudget:    "It is released when the month ends, in UTC, or when the operator raises the queue's `budget`.",
}
