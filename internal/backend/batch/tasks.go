package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

const (
	groupName    = "group0"
	taskPageSize = 500
)

func tasksIn(found *batchpb.Job, state batchpb.TaskStatus_State) int {
	return int(found.GetStatus().GetTaskGroups()[groupName].GetCounts()[state.String()])
}

// counts come with the job, and so cost no call.
func counts(run job.Run, found *batchpb.Job) map[string]api.Counts {
	if run.Spec.Array == nil && !run.Spec.IsGroup() {
		return nil
	}
	return map[string]api.Counts{run.Spec.Roles[0].Name: {
		Active:    tasksIn(found, batchpb.TaskStatus_RUNNING),
		Succeeded: tasksIn(found, batchpb.TaskStatus_SUCCEEDED),
		Failed:    tasksIn(found, batchpb.TaskStatus_FAILED),
	}}
}

// eachTask visits the tasks in one state, a page for each call. Under load Batch
// can answer NOT_FOUND for the tasks of a job that it has, which is taken as none.
func (b *Backend) eachTask(
	ctx context.Context, found *batchpb.Job, state batchpb.TaskStatus_State,
	visit func(position int, task *batchpb.Task),
) error {
	tasks := b.batch.ListTasks(ctx, &batchpb.ListTasksRequest{
		Parent: found.GetName() + "/taskGroups/" + groupName, Filter: "State=" + state.String(), PageSize: taskPageSize,
	}, retryOnThrottle)
	for {
		task, err := tasks.Next()
		if errors.Is(err, iterator.Done) || status.Code(err) == codes.NotFound {
			return nil
		}
		var position int
		if err == nil {
			position, err = strconv.Atoi(path.Base(task.GetName()))
		}
		if err != nil {
			return fmt.Errorf("list the Batch job's tasks: %w", err)
		}
		sortByTime(task.GetStatus().GetStatusEvents())
		visit(position, task)
	}
}

// explainFailure finds the cause in the failed tasks' own events, or else in the text of the job's.
func (b *Backend) explainFailure(ctx context.Context, run job.Run, found *batchpb.Job, seen *job.Observation) error {
	var (
		failures  []job.TaskFailure
		positions []int
	)
	err := b.eachTask(ctx, found, batchpb.TaskStatus_FAILED, func(position int, task *batchpb.Task) {
		positions = append(positions, position)
		if exit := lastExit(task); exit != nil {
			outcome := exitOutcome(run, int(exit.GetTaskExecution().GetExitCode()))
			at := exit.GetEventTime().AsTime()
			failures = append(failures, job.TaskFailure{Position: position, Outcome: outcome, At: at})
		}
	})
	seen.Failed = api.IndexesOf(positions)
	switch {
	case len(failures) > 0:
		seen.Outcome = run.AttemptOutcome(run.DecisiveFailure(failures), len(positions))
	case seen.Phase == job.PhaseEnded:
		seen.Outcome = jobFailure(run, found.GetStatus().GetStatusEvents())
	}
	if err == nil {
		b.detectFailedPull(ctx, run, seen)
	}
	return err
}

// countOwnFailures leaves out the tasks that a cancel or a deletion ended, which Batch counts as failed too.
func (b *Backend) countOwnFailures(ctx context.Context, run job.Run, found *batchpb.Job, seen *job.Observation) error {
	role := run.Spec.Roles[0].Name
	counts := seen.Counts[role]
	if counts.Failed == 0 {
		return nil
	}
	events := found.GetStatus().GetStatusEvents()
	stoppedAt := cmp.Or(enteredAt(events, "CANCEL"), enteredAt(events, "DELETION"))
	var positions []int
	err := b.eachTask(ctx, found, batchpb.TaskStatus_FAILED, func(position int, task *batchpb.Task) {
		exit := lastExit(task)
		if exit != nil && (stoppedAt.IsZero() || exit.GetEventTime().AsTime().Before(stoppedAt)) {
			positions = append(positions, position)
		}
	})
	counts.Failed = len(positions)
	seen.Counts[role], seen.Failed = counts, api.IndexesOf(positions)
	return err
}

// ObserveTasks implements backend.TaskObserver.
func (b *Backend) ObserveTasks(ctx context.Context, run job.Run) (job.Observation, error) {
	found, err := b.find(ctx, run)
	if found == nil {
		return job.Observation{Phase: job.PhaseAbsent}, err
	}
	seen, err := b.describe(ctx, run, found)
	if err == nil {
		err = b.countOwnFailures(ctx, run, found, &seen)
	}
	if err == nil {
		seen.Done, err = b.doneTasks(ctx, found, seen.Failed)
	}
	return seen, err
}

// doneTasks returns the tasks of an array that succeeded. They are listed
// only if some task neither succeeded nor is among those that failed.
func (b *Backend) doneTasks(ctx context.Context, found *batchpb.Job, failed api.Indexes) (api.Indexes, error) {
	all, succeeded := int(found.GetTaskGroups()[0].GetTaskCount()), tasksIn(found, batchpb.TaskStatus_SUCCEEDED)
	switch {
	case succeeded == 0:
		return "", nil
	case succeeded+failed.Len() == all:
		return api.FirstIndexes(all).Without(failed), nil
	}
	var positions []int
	err := b.eachTask(ctx, found, batchpb.TaskStatus_SUCCEEDED, func(position int, _ *batchpb.Task) {
		positions = append(positions, position)
	})
	// A retry would run the missing ones again. A cancel is not held up for them.
	if err == nil && len(positions) < succeeded && found.GetStatus().GetState() == batchpb.JobStatus_FAILED {
		err = fmt.Errorf("only %d of the Batch job's %d succeeded tasks can be listed yet", len(positions), succeeded)
	}
	return api.IndexesOf(positions), err
}
