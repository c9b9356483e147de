package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
func (c *Client) Results(ctx context.Context, work Work) ([]Result, error) {
	results := []Result{}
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
	last := j.last()
	states := taskStates(last, c.observeTasks(ctx, last))
	rows := make([]Result, len(states))
	for _, r := range j.runs {
		indexes := r.indexes.List()
		err := inParallel(ctx, len(indexes), func(ctx context.Context, i int) error {
			index, written := indexes[i], j.period()
			rows[index] = Result{
				Job: r.ID, Step: j.step, Item: j.item, Task: &index, Variables: variablesOf(r.task(index)), State: states[index],
			}
			if states[index] != api.Succeeded {
				written.since = last.CreatedAt // What an earlier run returned is not this one's.
			}
			return c.readResult(ctx, &rows[index], r.resultLocations(index), written)
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// observeTasks asks the backend about a running array, whose record does not say which tasks have ended.
// It returns the zero value for any other job, or if there is no answer.
func (c *Client) observeTasks(ctx context.Context, r *job.Record) job.Observation {
	if r.State != api.Running {
		return job.Observation{}
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	seen, err := c.backends.ObserveTasks(ctx, r.Run(len(r.Attempts)))
	if err != nil {
		return job.Observation{}
	}
	return seen
}

func variablesOf(task job.Task) map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, task.Env)
	for variable, at := range task.Inputs {
		variables[variable] = at.String()
	}
	return variables
}

// taskStates gives a task that has not ended by itself the state of its job.
func taskStates(r *job.Record, seen job.Observation) []api.State {
	states := slices.Repeat([]api.State{api.Succeeded}, r.Spec.Array.Count)
	if r.Tasks.Succeeded == r.Tasks.Count {
		return states
	}
	left, failed := r.Unfinished.Without(r.Unfinished.At(seen.Done)), r.Unfinished.At(seen.Failed)
	if r.State.Terminal() {
		failed = r.FailedTasks()
	}
	for _, index := range left.List() {
		states[index] = api.Failed
	}
	for _, index := range left.Without(failed).List() {
		states[index] = r.State
	}
	return states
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
func (r run) resultLocations(index int) []api.Location {
	task := r.task(index)
	own, shared := map[string]api.Location{}, map[string]api.Location{}
	maps.Copy(shared, r.Spec.ExactOutputs())
	for variable, at := range task.Outputs {
		delete(shared, variable)
		switch {
		case slices.Contains(task.Wildcards, variable):
		case r.writers[at] == 1:
			own[variable] = at
		default:
			shared[variable] = at
		}
	}
	if r.Spec.Array.Count == 1 {
		// The only task of an array may have written its result in either place.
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
