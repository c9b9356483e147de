package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// ErrNoTask means that a job has no task with some index.
var ErrNoTask = errors.New("has no such task")

// JobOfTask returns the job that has a task's log: this one or, if it is a retry of other tasks, the last before it to run that one.
func (c *Client) JobOfTask(ctx context.Context, record job.Record, index int) (job.Record, error) {
	if record.Spec == nil || record.Spec.Array == nil {
		return job.Record{}, fmt.Errorf("%s %w: it is not an array", record.ID, ErrNoTask)
	}
	if count := record.Spec.Array.Count; index >= count {
		return job.Record{}, fmt.Errorf("%s %w: its tasks are 0 to %d", record.ID, ErrNoTask, count-1)
	}
	jobs, err := c.lineageUpTo(ctx, record)
	if err != nil {
		return job.Record{}, err
	}
	for i := range slices.Backward(jobs) {
		if slices.Contains(jobs.tasksOf(i).List(), index) {
			return jobs[i], nil
		}
	}
	return job.Record{}, fmt.Errorf("%s %w: task %d ran in an earlier job, whose record has expired", record.ID, ErrNoTask, index)
}

// OfTask reports whether the task with this index wrote the line. It moves a kept line's task out of its text.
func (l LogLine) OfTask(index int) (_ LogLine, isOfTask bool) {
	name := "task-" + strconv.Itoa(index)
	if !l.Partial {
		return l, l.Task == name
	}
	l.Task = name
	l.Text, isOfTask = strings.CutPrefix(l.Text, "["+name+"] ")
	return l, isOfTask
}
