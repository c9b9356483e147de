package job

import (
	"strconv"
	"strings"

	"github.com/chutejobs/chute/api"
)

// Array makes a job run as many tasks, which do not know of each other.
type Array struct {
	Count       int `json:"count"`
	Parallelism int `json:"parallelism"`
	// Tasks is empty, or has each task's own values.
	Tasks []Task `json:"tasks,omitempty"`
	// Table has those values instead, in the agent's form, if they are too many to store. Only the agent checks their files.
	Table *Object `json:"table,omitempty"`
}

// Task is what one task of an array adds to the job's variables.
type Task struct {
	Env     map[string]string       `json:"env,omitempty"`
	Inputs  map[string]api.Location `json:"inputs,omitempty"`
	Outputs map[string]api.Location `json:"outputs,omitempty"`
	// Wildcards is as in Spec.
	Wildcards []string `json:"wildcards,omitempty"`
}

const maxFailedIndexesSize = 4 << 10

// NoteProgress copies the backend's counts, which are of this attempt alone.
func (r *Record) NoteProgress(seen *Observation) {
	switch {
	case seen.Counts == nil:
	case r.Spec.Array == nil:
		r.Roles = seen.Counts
	default:
		tasks := api.Tasks{Count: r.Tasks.Count, Counts: seen.Counts[""]}
		tasks.Succeeded += tasks.Count - r.Unfinished.Len()
		if seen.Failed != "" {
			tasks.FailedIndexes = r.Unfinished.At(seen.Failed).Brief(maxFailedIndexesSize)
		}
		r.Tasks = &tasks
	}
}

// closeTasks leaves the tasks that the ended attempt did not complete to the next.
// A task that exited with 0 and lacks an output has failed.
func (d *decider) closeTasks() {
	seen, files, reason := d.facts.Seen, d.facts.Files, d.Current().Reason
	if d.Spec.Array == nil || seen == nil {
		return
	}
	allExitedWell := reason == api.ReasonCompleted || reason == api.ReasonOutputMissing
	tasks, done := *d.Tasks, d.Unfinished.At(seen.Done)
	switch {
	case allExitedWell:
		tasks, done = api.Tasks{Count: tasks.Count}, d.Unfinished
	case files.Error != "":
		done = "" // A task whose outputs were not seen runs again.
	}
	left := d.Unfinished.Without(done.Without(files.Tasks))
	tasks.Active, tasks.Succeeded = 0, tasks.Count-left.Len()
	if files.Tasks != "" {
		tasks.Failed += files.Tasks.Len()
		tasks.FailedIndexes = d.Unfinished.At(seen.Failed).Union(files.Tasks).Brief(maxFailedIndexesSize)
	}
	d.Tasks = &tasks
	// An attempt that failed though every task is done may be retried, and the next needs some task.
	if left != "" || allExitedWell {
		d.Unfinished = left
	}
}

// TaskName names the container at a position of a role, for logs and messages.
// It is empty if the job has only one.
func (r Run) TaskName(role, position int) string {
	switch {
	case r.Spec.IsGroup():
		return r.Spec.Roles[role].Title() + "-" + strconv.Itoa(position)
	case r.Spec.Array == nil:
		return ""
	}
	if index, found := r.Indexes.Nth(position); found {
		return "task-" + strconv.Itoa(index)
	}
	return "retried-task-" + strconv.Itoa(position-r.Indexes.Len())
}

// Title is the role's name. The hosts of a TPU slice, which have no role, are workers.
func (r Role) Title() string {
	if r.Name == "" {
		return "worker"
	}
	return r.Name
}

// FailedTasks returns an array's failed tasks, as far as its record had room to list them.
func (r *Record) FailedTasks() api.Indexes {
	return api.Indexes(strings.TrimRight(r.Tasks.FailedIndexes, ",…"))
}
