package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) logs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print what a job wrote",
		Long: "Prints the output of each attempt. Lines that the job wrote to standard error are red on a\n" +
			"terminal, and marked in JSON.\n\n" +
			"--task takes a task's own index. If the job is a retry that left that task out, its log comes from the\n" +
			"job that ran it.",
		Example:           "  chute logs -f align-3f9a\n  chute logs sweep --task 7",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeIDs,
	}
	output := addFormat(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the job has ended")
	task := cmd.Flags().Uint32("task", 0, "only the task of an array with this `index`")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		id, err := c.resolveToRead(ctx, chute, args[0])
		if err != nil {
			return err
		}
		if err := checkHasLog(ctx, chute, id); err != nil {
			return err
		}
		show, isEmpty := c.logPrinter(c.stdout), true
		if output.isJSON() {
			show = func(line remote.LogLine) { printJSONLine(c.stdout, line) }
		}
		emit := func(line remote.LogLine) {
			isEmpty = false
			show(line)
		}
		if cmd.Flags().Changed("task") {
			err = c.taskLog(ctx, chute, id, int(*task), *follow, emit)
		} else {
			err = chute.Logs(ctx, id, *follow, emit)
		}
		if err == nil && isEmpty {
			c.explainEmptyLog(ctx, chute, id)
		}
		return err
	})
	return cmd
}

func (c *cli) taskLog(
	ctx context.Context, chute *remote.Client, id string, index int, follow bool, emit func(remote.LogLine),
) error {
	record, err := chute.Get(ctx, id)
	if err != nil {
		return err
	}
	if record, err = chute.JobOfTask(ctx, record, index); err != nil {
		return err
	}
	if record.ID != id {
		c.stderr.Printf("Task %d ran in %s.\n", index, record.ID)
	}
	for _, attempt := range record.Attempts {
		if record.Run(attempt.Number).Indexes == "" && !attempt.FinishedAt.IsZero() {
			c.warn(
				"the tasks of attempt %d were too scattered to record, so its lines are shown only without --task",
				attempt.Number,
			)
		}
	}
	return chute.Logs(ctx, record.ID, follow, func(line remote.LogLine) {
		if line, isOfTask := line.OfTask(index); isOfTask {
			emit(line)
		}
	})
}

func checkHasLog(ctx context.Context, chute *remote.Client, id string) error {
	record, err := chute.Get(ctx, id)
	if err != nil || !record.IsPipeline() {
		return err
	}
	if record, err = chute.Inspect(ctx, id); err != nil {
		return err
	}
	return errNoLog(&record)
}

func (c *cli) explainEmptyLog(ctx context.Context, chute *remote.Client, id string) {
	// The log has been read, so a failure to explain it does not fail the command.
	if record, err := chute.Get(ctx, id); err == nil {
		c.stderr.Printf("%s\n", display.EmptyLog(&record, len(record.Attempts)))
	}
}

func (c *cli) logPrinter(to *printer) func(remote.LogLine) {
	attempt, warnedOf := 1, 0
	return func(line remote.LogLine) {
		if line.Attempt != attempt {
			attempt = line.Attempt
			c.stderr.Printf("--- attempt %d ---\n", attempt)
		}
		if line.Partial && warnedOf != attempt {
			warnedOf = attempt
			c.warn("the log cannot be read from its backend; this is only its end, which the job's record keeps")
		}
		text := harmless(line.String())
		if line.Stderr {
			text = to.paint(red, text)
		}
		to.Printf("%s\n", text)
	}
}
