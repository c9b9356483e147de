package pipeline

import (
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Earlier is a job that ran a step for an item before the pipeline was resumed.
type Earlier struct {
	ID string `json:"id"`
	// Succeeded means that the job is not run again.
	Succeeded bool `json:"succeeded,omitempty"`
	// Tasks are those of an array that are left to run.
	Tasks api.Indexes `json:"tasks,omitempty"`
}

func (p *Plan) earlier(j Job) Earlier { return p.Earlier[j.Step.Name][j.Item.Key] }

// Ending is how a job, or its latest retry, stands.
type Ending struct {
	ID    string
	State api.State
	// Ran is set if the job, or one that it retries, may have written something. Unfinished are the tasks that an array has left.
	Ran        bool
	Unfinished api.Indexes
}

// EndingOf keeps of a record what a resume needs.
func EndingOf(r *job.Record) Ending {
	return Ending{ID: r.ID, State: r.State, Ran: len(r.Attempts) > 0 || r.RetryOf != "", Unfinished: r.Unfinished}
}

// IDs returns the id of each job that does a part of the pipeline.
func (p *Plan) IDs(pipeline string) (ids []string) {
	for _, step := range p.Steps {
		for _, j := range p.JobsOf(step) {
			ids = append(ids, p.ID(pipeline, j))
		}
	}
	return ids
}

// Resume notes in a new plan what an old pipeline has done, given the endings of that one's jobs by id.
// A job counts only if all that it needs does too, since its inputs are otherwise about to change.
// With keepsTasks, an array runs only its unfinished tasks.
func (p *Plan) Resume(oldID string, old *Plan, endings map[string]Ending, keepsTasks bool) error {
	p.Earlier = map[string]map[string]Earlier{}
	runsAgain := func(j Job) bool { return !p.earlier(j).Succeeded }
	for _, step := range p.Steps {
		if before, existed := old.Step(step.Name); !existed || before.Once != step.Once {
			continue
		}
		p.Earlier[step.Name] = map[string]Earlier{}
		for _, j := range p.JobsOf(step) {
			ending := endings[old.ID(oldID, j)]
			switch {
			case ending.State != "" && !ending.State.Terminal():
				return fmt.Errorf("%s is being run again as %s; cancel that, or wait for its end",
					job.StepTitle(step.Name, j.Item.Key), ending.ID)
			case slices.ContainsFunc(p.needed(j), runsAgain):
			case ending.State == "" && keepsTasks && old.earlier(j).ID != "" && !old.earlier(j).Succeeded:
				// The old pipeline was itself a resume, and ended before it made this job.
				p.Earlier[step.Name][j.Item.Key] = old.earlier(j)
			case !ending.Ran:
			case ending.State == api.Succeeded:
				p.Earlier[step.Name][j.Item.Key] = Earlier{ID: ending.ID, Succeeded: true}
			case keepsTasks:
				p.Earlier[step.Name][j.Item.Key] = Earlier{ID: ending.ID, Tasks: ending.Unfinished}
			}
		}
	}
	return nil
}
