package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

// Work is all that was run for a job: its retries, its tasks and, for a pipeline, its jobs.
type Work struct {
	// Record is the job that was asked for or, if that did not succeed and was run again, its last retry.
	Record job.Record
	jobs   []workJob
}

// workJob is the one job of a Work, or one of a pipeline's.
type workJob struct {
	lineage
	step, item string
	// runs is empty for a job that has no spec. Otherwise it starts with the last job.
	runs []run
}

// run is a job of a lineage that was the last to run something. Outputs with {{job.id}} differ from run to run.
type run struct {
	*job.Record
	// indexes are the tasks that no later job was to run.
	indexes api.Indexes
	// tasks is empty, or has each task's own values.
	tasks []job.Task
	// writers counts the tasks that name each output.
	writers map[api.Location]int
}

func (r run) task(index int) job.Task {
	if index < len(r.tasks) {
		return r.tasks[index]
	}
	return job.Task{}
}

// Work reads what Results and Outputs need.
func (c *Client) Work(ctx context.Context, id string) (Work, error) {
	record, err := c.Get(ctx, id)
	if err != nil {
		return Work{}, err
	}
	if record, err = c.lastRetry(ctx, record); err != nil {
		return Work{}, err
	}
	jobs := []workJob{{lineage: lineage{record}}}
	if record.IsPipeline() {
		if jobs, err = c.jobsOfPipeline(ctx, &record); err != nil {
			return Work{}, err
		}
	}
	err = inParallel(ctx, len(jobs), func(ctx context.Context, i int) (err error) {
		j := &jobs[i]
		if j.lineage, err = c.lineageOf(ctx, *j.last()); err != nil {
			return err
		}
		j.runs, err = c.runsOf(ctx, j.lineage)
		return err
	})
	return Work{record, jobs}, err
}

// runsOf gives the tasks of jobs whose records have expired to the first job that is left.
func (c *Client) runsOf(ctx context.Context, jobs lineage) (runs []run, _ error) {
	switch last := jobs.last(); {
	case last.Spec == nil:
		return nil, nil
	case last.Spec.Array == nil:
		return []run{{Record: last}}, nil
	}
	left := api.FirstIndexes(jobs.last().Spec.Array.Count)
	for i := len(jobs) - 1; left != ""; i-- {
		var earlier api.Indexes
		if i > 0 && jobs[i-1].Spec.Array != nil {
			earlier = left.Without(jobs.tasksOf(i))
		}
		if own := left.Without(earlier); own != "" {
			tasks, err := c.tasksOf(ctx, &jobs[i])
			if err != nil {
				return nil, err
			}
			runs = append(runs, run{&jobs[i], own, tasks, countWriters(tasks)})
		}
		left = earlier
	}
	return runs, nil
}

// tasksOf returns each task's own values, from the record or from its table.
func (c *Client) tasksOf(ctx context.Context, r *job.Record) ([]job.Task, error) {
	table := r.Spec.Array.Table
	if table == nil {
		return r.Spec.Array.Tasks, nil
	}
	const maxSize = 1 << 30
	content, err := c.Files.Read(ctx, table.URI, 0, maxSize)
	switch {
	case errors.Is(err, job.ErrNoObject):
		return nil, fmt.Errorf("the table of %s's tasks, %s, was deleted or has expired", r.ID, table.URI)
	case err != nil:
		return nil, fmt.Errorf("the table of %s's tasks is in the work bucket: %w", r.ID, err)
	case job.SHA256(content) != table.SHA256:
		return nil, fmt.Errorf("the table of %s's tasks, %s, is not the file that was written", r.ID, table.URI)
	}
	return decodeTable(content)
}

func decodeTable(content []byte) (tasks []job.Task, _ error) {
	for line := range bytes.Lines(content) {
		var row protocol.Task
		err := json.Unmarshal(line, &row)
		if err != nil {
			return nil, err
		}
		task := job.Task{Env: row.Env}
		if task.Inputs, err = locationsOf(row.Inputs, &task.Wildcards); err != nil {
			return nil, err
		}
		if task.Outputs, err = locationsOf(row.Outputs, &task.Wildcards); err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// locationsOf also adds to wildcards the variables whose files are patterns.
func locationsOf(files map[string]protocol.File, wildcards *[]string) (_ map[string]api.Location, err error) {
	locations := map[string]api.Location{}
	for variable, file := range files {
		if locations[variable], err = api.ParseLocation(file.URI); err != nil {
			return nil, err
		}
		if file.Wildcard {
			*wildcards = append(*wildcards, variable)
		}
	}
	return locations, nil
}

// inParallel calls do for each number below n, and stops at the first error.
func inParallel(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, calls := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i := 0; i < n && calls.Err() == nil; i++ {
		group.Go(func() error { return do(calls, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
