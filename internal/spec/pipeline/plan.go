// Package pipeline turns a request with `each` or `steps` into its jobs. It does no I/O.
package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/request"
)

// MaxPlanSize bounds a plan, and the results that a step which runs once gets with its items.
const MaxPlanSize = 64 << 20

// Plan is what a pipeline runs. It is written once, before the pipeline is recorded.
type Plan struct {
	// Steps are each after those that they need.
	Steps []Step `json:"steps"`
	// Items has one item without a key for a pipeline that has no `each`.
	Items []Item `json:"items"`
	// Earlier has, by step and then by item, what a resumed pipeline keeps of the jobs that ran before.
	Earlier map[string]map[string]Earlier `json:"earlier,omitempty"`
}

// Step is a step's place among the others.
type Step struct {
	Name  string   `json:"name"`
	Needs []string `json:"needs,omitempty"`
	Once  bool     `json:"once,omitempty"`
}

// Job names one of a plan's jobs.
type Job struct {
	Step Step
	// Item is the zero Item if the step runs once.
	Item Item
}

// NewPlan returns the plan of a valid request.
func NewPlan(req request.Request, items []Item) *Plan {
	plan := &Plan{Items: items}
	for _, step := range req.OrderedSteps() {
		plan.Steps = append(plan.Steps, Step{step.Name, step.Needs, step.Once})
	}
	return plan
}

// HasItems reports whether the pipeline has an `each`.
func (p *Plan) HasItems() bool { return len(p.Items) != 1 || p.Items[0].Key != "" }

// Encode returns the plan as JSON.
func (p *Plan) Encode() []byte {
	content, _ := json.Marshal(p) // Every field can be encoded.
	return content
}

// Decode reads a stored plan. An error wraps job.ErrPlanLost.
func Decode(stored job.Object, content []byte) (*Plan, error) {
	var plan Plan
	if job.SHA256(content) != stored.SHA256 || json.Unmarshal(content, &plan) != nil {
		return nil, fmt.Errorf("%w: %s is not the file that was written", job.ErrPlanLost, stored.URI)
	}
	return &plan, nil
}

// Location returns where a pipeline keeps its plan.
func Location(workBucket string, run job.PipelineRun) api.Location {
	return api.Location{Bucket: workBucket, Name: job.ManifestsFolder + "pipelines/" + run.String() + "/plan.json"}
}

// Step returns the step of this name, and reports whether there is one.
func (p *Plan) Step(name string) (Step, bool) {
	i := slices.IndexFunc(p.Steps, func(step Step) bool { return step.Name == name })
	if i < 0 {
		return Step{}, false
	}
	return p.Steps[i], true
}

// JobsOf returns a step's jobs, in the order of the items.
func (p *Plan) JobsOf(step Step) []Job {
	if step.Once {
		return []Job{{Step: step}}
	}
	jobs := make([]Job, len(p.Items))
	for i, item := range p.Items {
		jobs[i] = Job{step, item}
	}
	return jobs
}

// Jobs returns the jobs to make, each after all that it needs. An item's jobs
// stand together as far as they can, so that most are stored with those that they wait for.
func (p *Plan) Jobs() []Job {
	var jobs []Job
	for steps := p.Steps; len(steps) > 0; {
		if steps[0].Once {
			jobs, steps = append(jobs, Job{Step: steps[0]}), steps[1:]
			continue
		}
		n := slices.IndexFunc(steps, func(step Step) bool { return step.Once })
		if n < 0 {
			n = len(steps)
		}
		for _, item := range p.Items {
			for _, step := range steps[:n] {
				jobs = append(jobs, Job{step, item})
			}
		}
		steps = steps[n:]
	}
	return slices.DeleteFunc(jobs, func(j Job) bool { return p.earlier(j).Succeeded })
}

// needed returns the jobs that must succeed before this one.
func (p *Plan) needed(j Job) (jobs []Job) {
	for _, name := range j.Step.Needs {
		if step, _ := p.Step(name); j.Step.Once || step.Once {
			jobs = append(jobs, p.JobsOf(step)...)
		} else {
			jobs = append(jobs, Job{step, j.Item})
		}
	}
	return jobs
}

// ID returns the id of the job that does this part of a pipeline: an earlier one, if that has done it.
func (p *Plan) ID(pipeline string, j Job) string {
	if earlier := p.earlier(j); earlier.Succeeded {
		return earlier.ID
	}
	return api.StepJobID(pipeline, j.Step.Name, j.Item.Key)
}

// counts returns each step's counts before any job has run.
func (p *Plan) counts() map[string]api.StepCounts {
	all := map[string]api.StepCounts{}
	for _, step := range p.Steps {
		var counts api.StepCounts
		for _, j := range p.JobsOf(step) {
			counts.Count++
			if p.earlier(j).Succeeded {
				counts.Succeeded++
				counts.Earlier++
			}
		}
		all[step.Name] = counts
	}
	return all
}
