package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pipeline"
)

// stepPlan is a step, with its job for one item.
type stepPlan struct {
	pipeline.Step
	Queue string `json:"queue"`
	Job   plan   `json:"job"`
}

// planPipeline takes the pipeline's accepted preview. It reads no sheet and lists no folder.
func planPipeline(
	s intake.Submission, record *job.Record, cfg *config.Config, settings gcp.Settings, target string,
) (plan, error) {
	items, err := pipeline.Sample(s.Request, s.Origin.Folder)
	if err != nil {
		return plan{}, refused(err)
	}
	planned := plan{ID: record.ID, Each: s.Request.Each, Warnings: record.Warnings}
	if planned.Each != nil {
		planned.Item = &items[0]
	}
	record.Spec.Pipeline.Plan.URI = pipeline.Location(settings.WorkBucket(), record.PipelineRun())
	sample := pipeline.NewPlan(s.Request, items[:1])
	maker := pipeline.NewMaker(record, s.Request, cfg, sample)
	for _, step := range sample.Steps {
		made := maker.Record(sample.JobsOf(step)[0], time.Now())
		alone := intake.Parse(step.Name, made.Request, "")
		alone.Origin = s.Origin
		jobPlan, err := planJob(alone, &made, cfg, settings, target)
		if err != nil {
			return plan{}, fmt.Errorf("step %s: %w", step.Name, err)
		}
		jobPlan.Warnings = nil // The pipeline has them.
		planned.Steps = append(planned.Steps, stepPlan{step, made.Queue, jobPlan})
	}
	return planned, nil
}

// printPipelinePlan keeps all but the objects in comments, so that the whole is YAML.
func (c *cli) printPipelinePlan(planned plan) error {
	c.stdout.Printf("# %s is a pipeline%s\n", planned.ID, describeEach(planned.Each))
	rows := [][]string{{"#", "STEP", "RUNS", "NEEDS", "QUEUE", "TARGET"}}
	for _, step := range planned.Steps {
		runs := "for each item"
		if step.Once || planned.Each == nil {
			runs = "once"
		}
		rows = append(
			rows,
			[]string{"#", step.Name, runs, cmp.Or(strings.Join(step.Needs, ", "), "-"), step.Queue, step.Job.Target},
		)
	}
	c.stdout.table(rows)
	switch each := planned.Each; {
	case each == nil:
	case len(each.Values) > 0:
		c.stdout.Printf("# The jobs below are for the first item, %s.\n", cell(planned.Item.Key))
	default:
		c.stdout.Printf("# The items were not read. The jobs below are for a made-up one, whose values are their own names.\n")
	}
	for _, step := range planned.Steps {
		c.stdout.Printf("# step %s: %s on %s\n", step.Name, step.Job.ID, step.Job.Target)
		if err := c.printObjects(step.Job.Objects); err != nil {
			return err
		}
	}
	return nil
}

func describeEach(each *api.Each) string {
	switch {
	case each == nil:
		return ""
	case each.Rows != "":
		return " over the rows of " + cell(each.Rows)
	case each.Files != "":
		return " over the files " + cell(each.Files)
	}
	return " over " + english.Plural(len(each.Values), "value", "")
}
