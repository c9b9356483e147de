package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) get() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get ID",
		Short: "Show a job, and why it waits or failed",
		Long: "Shows a job. Here and everywhere, the start of an id is enough if only one job has it.\n" +
			"For get, logs, results, fetch and wait, a name that several jobs share means the newest.\n" +
			"Of a pipeline it shows each step's jobs by state, and those for which it fails.",
		Example:           "  chute get align-3f9a\n  chute get align-3f9a -o json | jq .result",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeIDs,
	}
	output := addFormat(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		id, err := c.resolveToRead(ctx, chute, args[0])
		if err != nil {
			return err
		}
		record, err := chute.Inspect(ctx, id)
		if err != nil {
			return err
		}
		if output.isJSON() {
			return printJSON(c.stdout, record.Job)
		}
		describe(c.stdout, &record, time.Now())
		if record.IsPipeline() {
			c.stdout.Printf("\n%s\n", pipelineAdvice(&record))
		}
		if advice := record.MemoryAdvice(); advice != "" {
			c.stdout.Printf("\n%s\n", advice)
		}
		return nil
	})
	return cmd
}

func describe(p *printer, j *job.Record, now time.Time) {
	heading := p.state(j.State)
	if reason := display.Reason(j); reason != "" {
		heading += " (" + string(reason) + ")"
	}
	p.Printf("%s  %s\n%s\n\n", j.ID, heading, harmless(j.Message))
	known := facts(j)
	if j.State != api.Rejected {
		waited, ran := display.Durations(j, now)
		known = append(known, []string{"Time:", fmt.Sprintf("waited %s, ran %s", span(waited), span(ran))})
	}
	p.table(known)
	if j.IsPipeline() {
		describeSteps(p, j)
	}
	if len(j.Attempts) > 0 {
		rows := [][]string{{"ATTEMPT", "TARGET", "MACHINE", "WAITED", "RAN", "OUTCOME", "NAME ON THE TARGET"}}
		for _, a := range j.Attempts {
			waited, ran := a.Durations(now)
			row := []string{strconv.Itoa(a.Number), a.Target, a.Machine, span(waited), span(ran), string(a.Reason), a.BackendName}
			rows = append(rows, row)
		}
		p.Printf("\n")
		p.table(rows)
	}
	rows := [][]string{{"TIME", p.paint(plain, "STATE"), "WHY"}}
	for _, step := range j.History {
		rows = append(rows, []string{clock(step.Time), p.state(step.State), cell(step.Message)})
	}
	p.Printf("\n")
	p.table(rows)
	if j.LogTail != "" && j.State != api.Succeeded {
		p.Printf("\nThe end of the log (`chute logs %s` has more):\n%s\n", j.ID, harmless(lastLines(j.LogTail)))
	}
}

func facts(j *job.Record) (rows [][]string) {
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name + ":", cell(value)})
		}
	}
	add("Name", j.Name)
	add("Key", j.Key)
	add("Queue", j.Queue)
	add("Source", j.Source.String())
	add("Submitted by", j.SubmittedBy)
	add("Pipeline", j.Pipeline)
	add("Step", j.Step)
	add("Item", j.Item)
	add("Retry of", j.RetryOf)
	add("Retried as", j.RetriedAs)
	if j.Abandoned {
		add("Abandoned", "Chute gave up the clean-up, so an attempt may be left on its target")
	}
	if t := j.Tasks; t != nil {
		add("Tasks", fmt.Sprintf("%d in all: %s", t.Count, t.Counts))
		add("Failed tasks", t.FailedIndexes)
	}
	for _, role := range slices.Sorted(maps.Keys(j.Roles)) {
		add("Role "+role, j.Roles[role].String())
	}
	if last := j.Current(); last != nil {
		add("Pack", last.Pack)
		if last.Usage != nil {
			add("Used", display.Usage(*last.Usage))
		}
	}
	if j.EstimatedCost > 0 {
		add("Estimated cost", job.FormatCost(j.EstimatedCost))
	}
	add("Deadline", display.Deadline(j))
	add("Labels", joinLabels(j.Labels, ", "))
	for _, name := range slices.Sorted(maps.Keys(j.Outputs)) {
		add("Output "+name, j.Outputs[name].String())
	}
	add("Result", string(j.Result))
	for _, warning := range j.Warnings {
		add("Warning", warning)
	}
	return rows
}

func joinLabels(labels map[string]string, separator string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, separator)
}

func printJobs(p *printer, records []job.Record) error {
	return printJSON(p, remote.Jobs(records))
}
