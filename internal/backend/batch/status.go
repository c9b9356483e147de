package batch

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// describe turns a Batch job into an observation. Only a failure costs another call.
func (b *Backend) describe(ctx context.Context, run job.Run, found *batchpb.Job) (job.Observation, error) {
	events := found.GetStatus().GetStatusEvents()
	sortByTime(events)
	seen := job.Observation{Phase: phaseOf(found), UID: found.GetUid(), StartedAt: enteredAt(events, "RUNNING")}
	if seen.Phase == job.PhaseEnded && len(events) > 0 {
		seen.FinishedAt = events[len(events)-1].GetEventTime().AsTime()
	}
	seen.Counts = counts(run, found)
	var err error
	switch state := found.GetStatus().GetState(); {
	case state == batchpb.JobStatus_SUCCEEDED:
		seen.Outcome = job.Exited(0)
	case state == batchpb.JobStatus_FAILED:
		err = b.explainFailure(ctx, run, found, &seen)
	case state == batchpb.JobStatus_CANCELLED, state == batchpb.JobStatus_CANCELLATION_IN_PROGRESS:
		seen.Outcome = api.Outcome{Reason: api.ReasonCancelled, Message: "cancelled on Batch"}
		err = b.countOwnFailures(ctx, run, found, &seen)
	case state == batchpb.JobStatus_DELETION_IN_PROGRESS:
		seen.Outcome = api.Outcome{Reason: api.ReasonLost, Message: "deleted on Batch before it reported an end"}
		err = b.countOwnFailures(ctx, run, found, &seen)
	case run.Spec.IsGroup() && tasksIn(found, batchpb.TaskStatus_FAILED) > 0:
		// Batch would let the other replicas run on.
		err = b.explainFailure(ctx, run, found, &seen)
	case state != batchpb.JobStatus_RUNNING, run.Spec.Array != nil && isStalled(found):
		seen.Wait = waitOf(run, found)
	}
	if run.Spec.Array != nil && seen.Phase == job.PhaseEnded && seen.Outcome.Reason != api.ReasonCompleted && err == nil {
		seen.Done, err = b.doneTasks(ctx, found, seen.Failed)
	}
	return seen, err
}

// sortByTime puts events in the order in which they happened, which Batch does not promise.
func sortByTime(events []*batchpb.StatusEvent) {
	slices.SortStableFunc(events, func(a, b *batchpb.StatusEvent) int {
		return a.GetEventTime().AsTime().Compare(b.GetEventTime().AsTime())
	})
}

func phaseOf(found *batchpb.Job) job.Phase {
	switch found.GetStatus().GetState() {
	case batchpb.JobStatus_RUNNING:
		return job.PhaseRunning
	case batchpb.JobStatus_CANCELLATION_IN_PROGRESS, batchpb.JobStatus_DELETION_IN_PROGRESS:
		return job.PhaseStopping
	case batchpb.JobStatus_SUCCEEDED, batchpb.JobStatus_FAILED, batchpb.JobStatus_CANCELLED:
		return job.PhaseEnded
	default:
		return job.PhasePending
	}
}

// enteredAt returns when the job first entered a state whose name has this prefix.
// It reads the events' text, since a job's events have no field for its state.
func enteredAt(events []*batchpb.StatusEvent, state string) time.Time {
	for _, event := range events {
		if strings.Contains(event.GetDescription(), " to "+state) {
			return event.GetEventTime().AsTime()
		}
	}
	return time.Time{}
}

var (
	quotaText    = regexp.MustCompile(`(?i)inadequate quota|quota '?\w+'? exceeded|QUOTA_EXCEEDED`)
	stockOutText = regexp.MustCompile(`(?i)RESOURCE_POOL_EXHAUSTED|does not have enough resources`)
	progressText = regexp.MustCompile(` to (SCHEDULED|RUNNING)\b`)
	exitCodeText = regexp.MustCompile(`exit code (\d+)`)
)

// isStalled reports whether tasks wait while none runs.
func isStalled(found *batchpb.Job) bool {
	waiting := tasksIn(found, batchpb.TaskStatus_PENDING) + tasksIn(found, batchpb.TaskStatus_ASSIGNED)
	return waiting > 0 && tasksIn(found, batchpb.TaskStatus_RUNNING) == 0
}

func waitOf(run job.Run, found *batchpb.Job) job.Wait {
	if trouble, ok := capacityTrouble(found.GetStatus().GetStatusEvents()); ok {
		return trouble
	}
	if found.GetStatus().GetState() == batchpb.JobStatus_RUNNING {
		message := "the next tasks wait for a machine on Batch in " + TargetOf(run.Target).Region
		return job.Wait{Reason: api.ReasonScheduling, Message: message}
	}
	if found.GetStatus().GetState() == batchpb.JobStatus_SCHEDULED {
		return job.Wait{Reason: api.ReasonScheduling, Message: "Batch is starting a machine in " + TargetOf(run.Target).Region}
	}
	return job.Wait{Reason: api.ReasonScheduling, Message: "queued on Batch in " + TargetOf(run.Target).Region}
}

// sinceProgress returns the texts of the events since the job last got further, the latest first.
// Trouble from before then has passed.
func sinceProgress(events []*batchpb.StatusEvent) (texts []string) {
	for _, event := range slices.Backward(events) {
		if progressText.MatchString(event.GetDescription()) {
			break
		}
		texts = append(texts, event.GetDescription())
	}
	return texts
}

// capacityTrouble finds the latest report of a full quota or a stock-out. Batch reports both only as text.
func capacityTrouble(events []*batchpb.StatusEvent) (job.Wait, bool) {
	for _, text := range sinceProgress(events) {
		switch {
		case quotaText.MatchString(text):
			return job.Wait{Reason: api.ReasonQuota, Message: text}, true
		case stockOutText.MatchString(text):
			return job.Wait{Reason: api.ReasonStockOut, Message: text}, true
		}
	}
	return job.Wait{}, false
}

// lastExit is the event of the task's latest run that has an exit code, or nil. Earlier runs
// were retried and do not count, and neither does a run after which the task started again.
func lastExit(task *batchpb.Task) *batchpb.StatusEvent {
	for _, event := range slices.Backward(task.GetStatus().GetStatusEvents()) {
		switch {
		case event.GetTaskExecution().GetExitCode() != 0:
			return event
		case event.GetTaskState() == batchpb.TaskStatus_RUNNING:
			return nil
		}
	}
	return nil
}

func jobFailure(run job.Run, events []*batchpb.StatusEvent) api.Outcome {
	var last string
	if len(events) > 0 {
		last = events[len(events)-1].GetDescription()
	}
	if match := exitCodeText.FindStringSubmatch(last); match != nil {
		if code, err := strconv.Atoi(match[1]); err == nil && code != 0 {
			return exitOutcome(run, code)
		}
	}
	if trouble, ok := capacityTrouble(events); ok {
		return api.Outcome{Reason: api.ReasonNoCapacity, Message: trouble.Message}
	}
	// The cause can be an event of its own, before the changes of state.
	for _, text := range sinceProgress(events) {
		if strings.Contains(text, "Batch Error") {
			last = text
			break
		}
	}
	if !enteredAt(events, "RUNNING").IsZero() {
		return api.Outcome{Reason: api.ReasonInfrastructure, Message: "Batch failed the job without an exit code: " + last}
	}
	return api.Outcome{Reason: api.ReasonBackendRefused, Message: "Batch failed the job before it ran: " + last}
}

// The exit codes that Batch gives a task which did not end by itself.
const (
	exitPreempted = 50001
	exitTimeLimit = 50005
)

var infrastructureFaults = map[int]string{
	50000: "Batch failed the task",
	50002: "the machine stopped reporting",
	50003: "the machine was rebooted",
	50004: "the task stopped responding",
	50006: "the machine was recreated",
}

func exitOutcome(run job.Run, code int) api.Outcome {
	switch fault, isFault := infrastructureFaults[code]; {
	case isFault:
		return api.Outcome{Reason: api.ReasonInfrastructure, Message: fmt.Sprintf("%s (Batch code %d)", fault, code)}
	case code == exitPreempted:
		return api.Outcome{Reason: api.ReasonPreempted, Message: "the Spot machine was preempted"}
	case code == exitTimeLimit:
		return job.TimedOut(run.Spec.Timeout)
	default:
		return run.Exit(0, code, false)
	}
}
