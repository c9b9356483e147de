package display

import (
	"fmt"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Step is the progress of one of a pipeline's steps.
type Step struct {
	Name string
	api.StepCounts
}

// Left counts the jobs that have not started. In a pipeline that has ended, they were never made.
func (s Step) Left() int { return max(0, s.Count-s.Active-s.Ended()) }

// String names only the counts that are not zero, as in "align 3/8 (2 running, 1 failed)".
func (s Step) String() string {
	var others []string
	add := func(n int, tone Tone) {
		if n > 0 {
			others = append(others, fmt.Sprint(n, " ", tone))
		}
	}
	add(s.Active, Running)
	add(s.Failed, Failed)
	add(s.Cancelled, Cancelled)
	text := fmt.Sprintf("%s %d/%d", s.Name, s.Succeeded, s.Count)
	if len(others) > 0 {
		text += " (" + strings.Join(others, ", ") + ")"
	}
	return text
}

// Steps returns a pipeline's steps, each after those that it needs. Any other record has none.
func Steps(r *job.Record) (steps []Step) {
	if !r.IsPipeline() {
		return nil
	}
	for _, name := range r.Spec.Pipeline.Steps {
		steps = append(steps, Step{name, r.Steps[name]})
	}
	return steps
}

// StepsLine writes a pipeline's progress on one line.
func StepsLine(r *job.Record) string {
	var parts []string
	for _, step := range Steps(r) {
		parts = append(parts, step.String())
	}
	return strings.Join(parts, ", ")
}

// AllSteps sums a pipeline's steps.
func AllSteps(r *job.Record) (all api.StepCounts) {
	for _, step := range r.Steps {
		all.Count += step.Count
		all.Active += step.Active
		all.Succeeded += step.Succeeded
		all.Failed += step.Failed
		all.Cancelled += step.Cancelled
		all.Earlier += step.Earlier
	}
	return all
}
