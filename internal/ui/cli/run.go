package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) run() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --image IMAGE [-- COMMAND...]",
		Short: "Run one command, and follow its output",
		Long: "Makes a request from flags and prints the job's id. It then shows the job's states and output on\n" +
			"standard error, and exits with 0 only if the job succeeds. Interrupting leaves the job running.\n" +
			"With -o json it prints a list of the one job in place of its id: as it ended, or with --detach as it was recorded.",
		Example: "  chute run --image alpine -- echo hello\n" +
			"  chute run --image python:3.12 --workdir . --grid LR=.01,.1 --grid WD=0,.01 -- python train.py\n" +
			"  chute run --image biocontainers/samtools --input BAM=gs://in/a.bam --output OUT=gs://out/a.txt \\\n" +
			"    --size medium --spot --script 'samtools flagstat \"$BAM\" > \"$OUT\"'",
	}
	flags, output := addRequestFlags(cmd), new(formatText)
	// Here --output is a job's output, as in dsub.
	cmd.Flags().VarP(output, "format", "o", "text or json")
	completeFlag(cmd, "format", formatText, formatJSON)
	detach := cmd.Flags().BoolP("detach", "d", false, "return once the job is recorded")
	cmd.PreRunE = func(*cobra.Command, []string) error { return refuseEmpty(cmd, "after") }
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, command []string) error {
		composer := c.composer(flags.added, chute.Cloud.Settings.WorkBucket())
		req, err := flags.compose(ctx, chute, composer, command)
		if err != nil {
			return err
		}
		if err := composer.upload(ctx, chute); err != nil {
			return err
		}
		record, err := chute.Submit(ctx, "flags", req.JSON())
		outcomes := []remote.Outcome{{Record: record, Err: err}}
		if err != nil || *detach || record.State == api.Rejected {
			_, err := c.printStarted(outcomes, output)
			return err
		}
		return c.follow(ctx, chute, &record, output)
	})
	return cmd
}

// follow shows a job until its end. With JSON, the job is printed once, as it ended.
func (c *cli) follow(ctx context.Context, chute *remote.Client, record *job.Record, output *format) error {
	ids := []string{record.ID}
	if !output.isJSON() {
		c.stdout.Printf("%s\n", record.ID)
	}
	c.printWarnings(record)
	followed := make(chan error, 1)
	go func() { followed <- chute.Logs(ctx, ids[0], true, c.logPrinter(c.stderr)) }()
	ended, err := c.await(ctx, chute, ids)
	if logErr := <-followed; ctx.Err() != nil {
		c.stderr.Printf("\nThe job goes on. `chute logs -f %[1]s` follows it, and `chute cancel %[1]s` stops it.\n", ids[0])
	} else if logErr != nil {
		c.warn("cannot follow the output: %v", logErr)
	}
	if !output.isJSON() || ctx.Err() != nil {
		return err
	}
	printErr := printJobs(c.stdout, ended)
	return errors.Join(err, printErr)
}
