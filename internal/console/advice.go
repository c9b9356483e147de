package console

import "github.com/chutejobs/chute/internal/job"

// advice says what the owner can do about each reason. The job's own message says what happened.
var advice = map[job.Reason]string{
	job.ReasonExitCode:           "The program itself failed, so its log has the cause. If a second try could succeed, set `retry.failures`.",
	job.ReasonOutOfMemory:        "Raise `resources.memory`, or set `retry.maxMemory` to try again with more.",
	job.ReasonDiskFull:           "Raise `resources.disk`, or have the program remove the files that it no longer needs.",
	job.ReasonPreempted:          "A Spot machine was taken back. `retry.preemptions` allows more attempts, and `retry.onDemand` a last one without Spot.",
	job.ReasonInfrastructure:     "The machine failed, not the program. `retry.preemptions` also counts these faults.",
	job.ReasonTimeout:            "Raise `timeout`, or look in the log for where it was stuck.",
	job.ReasonImagePull:          "Check the image's name and tag, and that the job's service account may read its registry.",
	job.ReasonNoCapacity:         "Add another of `targets`, raise `startDeadline`, or ask for a more common machine.",
	job.ReasonLost:               "Look on the target for anything that still runs before you retry.",
	job.ReasonBackendRefused:     "`chute plan` shows the object that was sent.",
	job.ReasonInputMissing:       "Upload the input, then retry.",
	job.ReasonOutputMissing:      "The program must write each output file at the path in its variable.",
	job.ReasonDependencyFailed:   "A job that is run again gets a new id, so send this request again with that id in `after`.",
	job.ReasonInvalid:            "Mend the request and send it again. `chute plan FILE` checks one without running it.",
	job.ReasonDenied:             "Change the request, or ask the operator to change `policy`.",
	job.ReasonKeyConflict:        "Give the request another `key`.",
	job.ReasonInLine:             "It starts by itself once the queue has room. A higher `priority` goes first.",
	job.ReasonQuota:              "It starts once other machines end, or once the project's quota is raised.",
	job.ReasonStockOut:           "Google has no such machine free there now. A request with further `targets` moves on at its `startDeadline`.",
	job.ReasonUnschedulable:      "It starts once a node fits it. The page of queues shows each cluster's room.",
	job.ReasonSuspended:          "It starts once the cluster resumes it. With Kueue, check the queue's name and its quota.",
	job.ReasonPodRefused:         "Look at the namespace's quotas and admission policies.",
	job.ReasonBackendUnavailable: "Chute keeps trying. If this lasts, `chute doctor` looks for the cause.",
	job.ReasonStorageUnavailable: "Chute keeps trying. If this lasts, `chute doctor` looks for the cause.",
}
