package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) abandon() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "abandon [ID...]",
		Short: "Give up jobs whose backend is gone",
		Long: "Gives up the clean-up that a deleted or unreachable backend can never confirm, and frees what the\n" +
			"jobs hold of their queues. An unfinished job ends as Lost, but only if its backend does not answer;\n" +
			"if it does, use `chute cancel`. Whatever still runs on the backend is then yours to stop.",
		Example:           "  chute abandon align-3f9a\n  chute abandon --target old-cluster",
		ValidArgsFunction: c.completeIDs,
	}
	output := addFormat(cmd)
	target := cmd.Flags().String("target", "", "abandon every job that waits for an answer from this target")
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		if (*target == "") == (len(ids) == 0) {
			return errors.New("either name jobs, or a target with --target")
		}
		return nil
	}
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) (err error) {
		var ids []string
		if len(args) > 0 {
			ids, err = resolveAll(ctx, chute, args)
		} else {
			ids, err = chute.AwaitingTarget(ctx, *target)
		}
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			c.stderr.Printf("No job waits for the target %s. `chute get` shows a job's targets.\n", cell(*target))
		}
		outcomes := make([]remote.Outcome, len(ids))
		inParallel(len(ids), func(i int) { outcomes[i].Record, outcomes[i].Err = chute.Abandon(ctx, ids[i]) })
		return c.printAbandoned(outcomes, output)
	})
	return cmd
}

func (c *cli) printAbandoned(outcomes []remote.Outcome, output *format) error {
	var (
		records []job.Record
		errs    []error
	)
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			errs = append(errs, outcome.Err)
			continue
		}
		records = append(records, outcome.Record)
		switch {
		case output.isJSON():
		case outcome.Record.Abandoned:
			c.stdout.Printf("%s is abandoned\n", outcome.Record.ID)
		default:
			c.stdout.Printf("%s has ended, and owes no clean-up\n", outcome.Record.ID)
		}
	}
	if output.isJSON() {
		errs = append(errs, printJobs(c.stdout, records))
	}
	return errors.Join(errs...)
}
