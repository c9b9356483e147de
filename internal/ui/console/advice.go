package console

import (
	"github.com/chutejobs/chute/api"
)

// advice says what the owner can do about each reason. The job's own message says what happened.
var advice = map[api.Reason]string{
	api.ReasonExitCode: "The program itself failed, so its log has the cause. " +
		"If a second try could succeed, set `retry.failures`.",
	api.ReasonOutOfMemory: "Raise `resources.memory`, or set `retry.maxMemory` to try again with more.",
	api.ReasonDiskFull:    "Raise `resources.disk`, or have the program remove the files that it no longer needs.",
	api.ReasonPreempted: "A Spot machine was taken back. `retry.preemptions` allows more attempts, " +
		"and `retry.onDemand` a last one without Spot.",
	api.ReasonInfrastructure:   "The machine failed, not the program. `retry.preemptions` also counts these faults.",
	api.ReasonTimeout:          "Raise `timeout`, or look in the log for where it was stuck.",
	api.ReasonImagePull:        "Check the image's name and tag, and that the job's service account may read its registry.",
	api.ReasonNoCapacity:       "Add another of `targets`, raise `startDeadline`, or ask for a more common machine.",
	api.ReasonLost:             "Look on the target for anything that still runs before you retry.",
	api.ReasonBackendRefused:   "`chute plan` shows the object that was sent.",
	api.ReasonInputMissing:     "Upload the input, then retry.",
	api.ReasonOutputMissing:    "The program must write each output file at the path in its variable.",
	api.ReasonDependencyFailed: "A job that is run again gets a new id, so send this request again with that id in `after`.",
	api.ReasonStepFailed:       "Correct what made its jobs fail, then retry. Only the jobs that did not succeed run again.",
	api.ReasonInvalid:          "Fix the request and send it again. `chute plan FILE` checks one without running it.",
	api.ReasonDenied:           "Change the request, or ask the operator to change `policy`.",
	api.ReasonKeyConflict:      "Give the request another `key`.",
	api.ReasonInLine:           "It starts by itself once the queue has room. A higher `priority` goes first.",
	api.ReasonPacking:          "A lower `pack.wait` or `pack.size` would start it sooner.",
	api.ReasonQuota:            "It starts once other machines end, or once the project's quota is raised.",
	api.ReasonStockOut: "Google has no such machine free there now. " +
		"A request with further `targets` moves on at its `startDeadline`.",
	api.ReasonUnschedulable:      "It starts once a node fits it. The page of queues shows each cluster's room.",
	api.ReasonSuspended:          "It starts once the cluster resumes it. With Kueue, check the queue's name and its quota.",
	api.ReasonPodRefused:         "Look at the namespace's quotas and admission policies.",
	api.ReasonBackendUnavailable: "Chute keeps trying. If this lasts, `chute doctor` looks for the cause.",
	api.ReasonStorageUnavailable: "Chute keeps trying. If this lasts, `chute doctor` looks for the cause.",
}
