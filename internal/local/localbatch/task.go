package localbatch

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// The exit codes that Batch gives a task which did not end by itself.
const (
	exitOther       = 50000
	exitPreempted   = 50001
	exitMachineLost = 50002
	exitTimeLimit   = 50005
)

// exitKilled is the exit code of a container that reached its memory limit.
const exitKilled = 137

// finishTask runs a task, again as often as its retry policy says, until it has ended or ctx has.
func (j *liveJob) finishTask(ctx context.Context, index, slots int64) error {
	task, err := j.server.db.task(j.job, index)
	if err == nil && task.GetStatus().GetState() == batchpb.TaskStatus_RUNNING {
		err = j.taskExited(task, exitMachineLost)
	}
	for err == nil && task.GetStatus().GetState() == batchpb.TaskStatus_PENDING && j.server.slots.Acquire(ctx, slots) == nil {
		err = j.runOnce(ctx, task, index)
		j.server.slots.Release(slots)
	}
	return err
}

func (j *liveJob) runOnce(ctx context.Context, task *batchpb.Task, index int64) error {
	if err := j.moveTask(task, batchpb.TaskStatus_RUNNING, 0); err != nil {
		return err
	}
	code := exitPreempted
	if _, _, id := j.splitName(); !j.isSpot() || !j.server.faults.take(Preempt, id) {
		code = j.execute(ctx, index, failedRuns(task))
	}
	if code == exitKilled && j.canFillMachine() {
		// On Batch no limit would have stopped the program, and its machine would have hung.
		code = exitMachineLost
	}
	switch {
	case ctx.Err() == nil || code == 0:
		return j.taskExited(task, code)
	case j.server.running.Err() != nil:
		// The user stopped the server. That is no fault of the machine, so the task only waits for the next start.
		return j.moveTask(task, batchpb.TaskStatus_PENDING, 0)
	default:
		return j.moveTask(task, batchpb.TaskStatus_FAILED, 0)
	}
}

// rejoinNodes has the nodes that finished before the server was stopped run again with those that did not,
// which would wait for them for ever.
func (j *liveJob) rejoinNodes() error {
	j.mu.Lock()
	anyWaits := j.counts()[batchpb.TaskStatus_PENDING.String()] > 0
	j.mu.Unlock()
	for index := int64(0); anyWaits && index < j.spec.GetTaskCount(); index++ {
		task, err := j.server.db.task(j.job, index)
		if err == nil && task.GetStatus().GetState() == batchpb.TaskStatus_SUCCEEDED {
			err = j.moveTask(task, batchpb.TaskStatus_PENDING, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *liveJob) isSpot() bool {
	asksForSpot := func(i *batchpb.AllocationPolicy_InstancePolicyOrTemplate) bool {
		return i.GetPolicy().GetProvisioningModel() == batchpb.AllocationPolicy_SPOT
	}
	return slices.ContainsFunc(j.job.GetAllocationPolicy().GetInstances(), asksForSpot)
}

func failedRuns(task *batchpb.Task) (n int) {
	for _, event := range task.GetStatus().GetStatusEvents() {
		if event.GetTaskExecution() != nil {
			n++
		}
	}
	return n
}

func (j *liveJob) taskExited(task *batchpb.Task, code int) error {
	switch {
	case code == 0:
		return j.moveTask(task, batchpb.TaskStatus_SUCCEEDED, 0)
	case retries(j.spec.GetTaskSpec(), failedRuns(task), code):
		return j.moveTask(task, batchpb.TaskStatus_PENDING, code)
	default:
		return j.moveTask(task, batchpb.TaskStatus_FAILED, code)
	}
}

func retries(spec *batchpb.TaskSpec, failedBefore, code int) bool {
	if failedBefore >= int(spec.GetMaxRetryCount()) {
		return false
	}
	for _, policy := range spec.GetLifecyclePolicies() {
		listed := slices.ContainsFunc(policy.GetActionCondition().GetExitCodes(), func(c int32) bool { return int(c) == code })
		if listed != (policy.GetAction() == batchpb.LifecyclePolicy_RETRY_TASK) {
			return false
		}
	}
	return true
}

// moveTask stores a task's new state. Only a failure's event has an exit code.
func (j *liveJob) moveTask(task *batchpb.Task, state batchpb.TaskStatus_State, code int) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	status := task.GetStatus()
	event := &batchpb.StatusEvent{
		Type: state.String(), TaskState: state, EventTime: timestamppb.Now(),
		Description: fmt.Sprintf("Task state is updated from %s to %s", status.GetState(), state),
	}
	if code != 0 {
		event.TaskExecution = &batchpb.TaskExecution{ExitCode: int32(code)}
		event.Description += fmt.Sprintf(" with exit code %d.", code)
		j.lastFailure = "Specifically, task " + task.GetName() +
			" failed due to the following task event: " + event.GetDescription()
	}
	counts := j.counts()
	if counts[status.GetState().String()]--; counts[status.GetState().String()] == 0 {
		delete(counts, status.GetState().String())
	}
	counts[state.String()]++
	status.State, status.StatusEvents = state, append(status.StatusEvents, event)

	// As on Batch, a state that passes quickly is not announced.
	if j.job.GetStatus().GetState() == batchpb.JobStatus_QUEUED {
		j.setState(batchpb.JobStatus_SCHEDULED, "")
	}
	var err error
	if j.job.GetStatus().GetState() == batchpb.JobStatus_SCHEDULED {
		err = j.enter(batchpb.JobStatus_RUNNING, "", task)
	} else {
		err = j.save(task)
	}
	if err == nil {
		j.notify(
			batchpb.JobNotification_TASK_STATE_CHANGED,
			map[string]string{
				"TaskName":     task.GetName(),
				"TaskUID":      j.job.GetUid() + "-" + groupName + "-" + path.Base(task.GetName()),
				"NewTaskState": state.String(),
			},
			func(m *batchpb.JobNotification_Message) bool { return cmp.Or(m.GetNewTaskState(), state) == state },
		)
	}
	return err
}
