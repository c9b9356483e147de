package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/result"
	"github.com/chutejobs/chute/internal/job"
)

// Result is how one task or job stands, and what it returned.
type Result struct {
	// Job is the last job that was to run it.
	Job  string `json:"job"`
	Step string `json:"step,omitempty"`
	Item string `json:"item,omitempty"`
	// Task is its index, if it is part of an array.
	Task *int `json:"task,omitempty"`
	// Variables are a job's `env`, or a task's own `env` and inputs.
	Variables map[string]string `json:"variables"`
	State     api.State         `json:"state"`
	Result    json.RawMessage   `json:"result,omitempty"`
	// Warning says why a file was not taken for the result.
	Warning string `json:"warning,omitempty"`
}

// Results returns a row for each task, and for each job that is not an array.
func (c *Client) Results(ctx context.Context, work Work) (results []Result, _ error) {
	for _, j := range work.jobs {
		r := j.last()
		if r.Spec == nil || r.Spec.Array == nil {
			row := Result{Job: r.ID, Step: j.step, Item: j.item, Variables: map[string]string{}, State: r.State, Result: r.Result}
			if r.Spec != nil && len(r.Spec.Roles) > 0 {
				maps.Copy(row.Variables, r.Spec.Roles[0].Env)
			}
			results = append(results, row)
			continue
		}
		rows, err := c.taskResults(ctx, j)
		if err != nil {
			return nil, err
		}
		results = append(results, rows...)
	}
	return results, nil
}

func (c *Client) taskResults(ctx context.Context, j workJob) ([]Result, error) {
	r, writers := j.last(), countWriters(j.tasks)
	rows := taskRows(j, c.observe(ctx, r))
	err := inParallel(ctx, len(rows), func(ctx context.Context, index int) error {
		row, written := &rows[index], j.period()
		if row.State != api.Succeeded {
			written.since = r.CreatedAt // What an earlier run returned is not this one's.
		}
		return c.readResult(ctx, row, resultLocations(r.Spec, j.task(index), index, writers), written)
	})
	return rows, err
}

// observe asks the backend about a running array, whose record does not say which tasks have ended.
// It returns the zero value for any other job, or if there is no answer.
func (c *Client) observe(ctx context.Context, r *job.Record) job.Observation {
	if r.State != api.Running || r.Tasks == nil {
		return job.Observation{}
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	seen, err := c.backends.Observe(ctx, r.Run(len(r.Attempts)))
	if err != nil {
		return job.Observation{}
	}
	return seen
}

func (j workJob) task(index int) job.Task {
	if index < len(j.tasks) {
		return j.tasks[index]
	}
	return job.Task{}
}

// taskRows returns all of each task's row but its result.
func taskRows(j workJob, seen job.Observation) []Result {
	r := j.last()
	rows := make([]Result, r.Spec.Array.Count)
	for index := range rows {
		task, variables := j.task(index), map[string]string{}
		maps.Copy(variables, task.Env)
		for variable, at := range task.Inputs {
			variables[variable] = at.String()
		}
		rows[index] = Result{
			Job: j.lineage[0].RetryOf, Step: j.step, Item: j.item, Task: &index, Variables: variables, State: api.Succeeded,
		}
	}
	each := func(indexes api.Indexes, change func(*Result)) {
		for _, index := range indexes.List() {
			if index < len(rows) { // A retry by today's rule can have fewer tasks.
				change(&rows[index])
			}
		}
	}
	for i := range j.lineage {
		each(j.tasksOf(i), func(row *Result) { row.Job = j.lineage[i].ID })
	}
	if r.Tasks.Succeeded < r.Tasks.Count {
		each(r.Unfinished.Without(r.Unfinished.At(seen.Done)), func(row *Result) { row.State = r.State })
		failed := r.Unfinished.At(seen.Failed)
		if r.State.Terminal() {
			failed = api.Indexes(strings.TrimRight(r.Tasks.FailedIndexes, ",…"))
		}
		each(failed, func(row *Result) {
			if row.State != api.Succeeded {
				row.State = api.Failed
			}
		})
	}
	return rows
}

// countWriters counts the tasks that name each output.
func countWriters(tasks []job.Task) map[api.Location]int {
	writers := map[api.Location]int{}
	for _, task := range tasks {
		named := map[api.Location]bool{}
		for _, at := range task.Outputs {
			if !named[at] {
				named[at] = true
				writers[at]++
			}
		}
	}
	return writers
}

// resultLocations lists where a task's result may be: among the outputs that are its alone, and then in
// a folder with its index, in each folder that it shares.
func resultLocations(spec *job.Spec, task job.Task, index int, writers map[api.Location]int) []api.Location {
	own, shared := map[string]api.Location{}, map[string]api.Location{}
	maps.Copy(shared, spec.ExactOutputs())
	for variable, at := range task.Outputs {
		delete(shared, variable)
		switch {
		case slices.Contains(task.Wildcards, variable):
		case writers[at] == 1:
			own[variable] = at
		default:
			shared[variable] = at
		}
	}
	if spec.Array.Count == 1 {
		maps.Copy(own, shared)
		maps.Copy(shared, own)
	}
	folders := map[string]api.Location{}
	for variable, at := range shared {
		if at.IsFolder() {
			folders[variable] = api.Location{Bucket: at.Bucket, Name: at.Name + strconv.Itoa(index) + "/"}
		}
	}
	return slices.Concat(result.Locations(own), result.Locations(folders))
}

// readResult gives a row the first of the files that was written in the period.
func (c *Client) readResult(ctx context.Context, row *Result, locations []api.Location, written period) error {
	for _, at := range locations {
		found, err := c.Files.Current(ctx, at)
		if err == nil && !written.has(found.Written) {
			row.Warning = notOfJob(at, found.Written, written)
			continue
		}
		var content []byte
		if err == nil {
			content, err = c.Files.Read(ctx, at, found.Generation, protocol.MaxResultSize+1)
		}
		if errors.Is(err, job.ErrNoObject) {
			continue
		}
		if err != nil {
			return err
		}
		parsed, invalid := result.Parse(at, content)
		row.Result, row.Warning = parsed, ""
		if invalid != nil {
			row.Warning = invalid.Error()
		}
		break
	}
	return nil
}

func notOfJob(at api.Location, written time.Time, p period) string {
	if written.Before(p.since) {
		return fmt.Sprintf("%s is older than the job, so it is not its result", at)
	}
	return fmt.Sprintf("%s was written after the job had ended, so it is not its result", at)
}
