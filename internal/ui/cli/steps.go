package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

// describeSteps prints a pipeline's counts, and the jobs for which it fails.
func describeSteps(p *printer, pipeline *job.Record) {
	left := "WAITING"
	if pipeline.State.Terminal() {
		left = "NOT MADE"
	}
	rows := [][]string{{"STEP", "JOBS", left, "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"}}
	for _, step := range display.Steps(pipeline) {
		succeeded := strconv.Itoa(step.Succeeded)
		if step.Earlier > 0 {
			succeeded += fmt.Sprintf(" (%d earlier)", step.Earlier)
		}
		rows = append(rows, []string{
			step.Name, strconv.Itoa(step.Count), strconv.Itoa(step.Left()), strconv.Itoa(step.Active),
			succeeded, strconv.Itoa(step.Failed), strconv.Itoa(step.Cancelled),
		})
	}
	p.Printf("\n")
	p.table(rows)
	if len(pipeline.Failures) == 0 {
		return
	}
	rows = [][]string{{"FAILED STEP", "ITEM", "JOB", "CAUSE"}}
	for _, f := range pipeline.Failures {
		rows = append(rows, []string{f.Step, cell(f.Item), f.JobID, fmt.Sprintf("%s: %s", f.Reason, cell(f.Message))})
	}
	p.Printf("\n")
	p.table(rows)
	if len(pipeline.Failures) == job.MaxFailures {
		p.Printf("There may be more: `chute list --pipeline %s --state failed,rejected --limit 0`\n", pipeline.ID)
	}
}

// pipelineAdvice says what to do next about a pipeline.
func pipelineAdvice(pipeline *job.Record) string {
	switch {
	case pipeline.RetriedAs != "":
		return fmt.Sprintf("It was run again: `chute get %s`", pipeline.RetriedAs)
	case pipeline.State == api.Failed, pipeline.State == api.Cancelled:
		return fmt.Sprintf("`chute retry %s` resumes it, and runs only the jobs that did not succeed.", pipeline.ID)
	}
	return fmt.Sprintf("`chute list --pipeline %s` lists its jobs.", pipeline.ID)
}

// errNoLog says where to look, since only a pipeline's jobs write anything.
func errNoLog(pipeline *job.Record) error {
	text := fmt.Sprintf("%s is a pipeline, and only its jobs have logs; `chute list --pipeline %[1]s` lists them", pipeline.ID)
	if len(pipeline.Failures) > 0 {
		first := pipeline.Failures[0]
		text += fmt.Sprintf("\n%s did not succeed: `chute logs %s`", cell(job.StepTitle(first.Step, first.Item)), first.JobID)
	}
	return refused(errors.New(text))
}

func (c *cli) printProgress(pipeline job.Record) {
	c.printTransition(&pipeline, api.Transition{State: pipeline.State, Message: display.StepsLine(&pipeline), Time: time.Now()})
}

// titled is a job's message, after its step and item if it has them.
func titled(r *job.Record, message string) string {
	if r.Pipeline == "" {
		return message
	}
	return cell(job.StepTitle(r.Step, r.Item)) + ": " + message
}
