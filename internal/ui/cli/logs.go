package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) logs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print what a job wrote",
		Long: "Prints the output of each attempt. Lines that the job wrote to standard error are red on a\n" +
			"terminal, and marked in JSON.",
		Example:           "  chute logs -f align-3f9a",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeIDs,
	}
	output := addFormat(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the job has ended")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		id, err := c.resolveToRead(ctx, chute, args[0])
		if err != nil {
			return err
		}
		if err := checkHasLog(ctx, chute, id); err != nil {
			return err
		}
		if output.isJSON() {
			return chute.Logs(ctx, id, *follow, func(line remote.LogLine) { printJSONLine(c.stdout, line) })
		}
		return c.printLogs(ctx, chute, id, *follow, c.stdout)
	})
	return cmd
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

func (c *cli) printLogs(ctx context.Context, chute *remote.Client, id string, follow bool, to *printer) error {
	attempt, warnedOf := 1, 0
	return chute.Logs(ctx, id, follow, func(line remote.LogLine) {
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
	})
}
