package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// mostToRetryUnasked is the most jobs that a selection runs again without a confirmation.
const mostToRetryUnasked = 10

func (c *cli) retry() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry [ID...]",
		Short: "Run finished jobs again",
		Long: "Runs each job again as a new one, with the same request and payload, and prints the new ids.\n" +
			"Of an array it runs only the tasks that did not succeed, or all if there are none. A job with\n" +
			"`after` waits for the latest retry of each dependency. A rejected job keeps its id.\n\n" +
			"A pipeline is resumed as a new one, which runs only the jobs that did not succeed, or all if there are\n" +
			"none. Flags that select any of its jobs resume the whole, once. A job that is named by its id runs\n" +
			"alone, outside its pipeline, and --downstream adds none of the pipeline's jobs.\n\n" +
			"The flags select jobs that have ended and were not run again; without --state, those that did not\n" +
			fmt.Sprintf("succeed. It asks before a selection runs more than %d.", mostToRetryUnasked),
		Example: "  chute retry align-3f9a --wait\n  chute retry align-3f9a --downstream\n" +
			"  chute retry --rule thumbnails --state failed --current-rule",
		ValidArgsFunction: c.completeIDs,
	}
	var opts remote.RetryOptions
	output, wait, selected := addFormat(cmd), addWait(cmd), addSelection(cmd)
	cmd.Flags().BoolVar(&opts.Downstream, "downstream", false, "also run the jobs that failed because of these")
	cmd.Flags().BoolVar(&opts.CurrentRule, "current-rule", false, "use each job's rule as it is now")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask before running many jobs")
	cmd.Args = selected.orIDs
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) (err error) {
		var (
			chosen  []job.Record
			missing []error
		)
		if len(args) > 0 {
			chosen, missing, err = getAll(ctx, chute, args)
		} else {
			chosen, err = c.selectForRetry(ctx, chute, selected, opts.CurrentRule)
		}
		if err != nil {
			return err
		}
		plan, err := chute.PlanRetries(ctx, chosen, opts)
		if err != nil {
			return err
		}
		if n := jobsToRun(plan.Jobs); len(args) == 0 && n > mostToRetryUnasked && !*yes {
			if err := c.confirm(ctx, fmt.Sprintf("run %d jobs again", n)); err != nil {
				return err
			}
		}
		outcomes := chute.RetryAll(ctx, plan)
		ids, err := c.printStarted(outcomes, output)
		c.explainRetries(plan.Jobs, outcomes)
		waitErr := wait.ifAsked(ctx, c, chute, ids)
		return errors.Join(append(missing, err, waitErr)...)
	})
	return cmd
}

// getAll returns the jobs that the texts name, and an error for each whole id that no job has.
func getAll(ctx context.Context, chute *remote.Client, texts []string) (found []job.Record, missing []error, _ error) {
	ids, err := resolveAll(ctx, chute, texts)
	if err != nil {
		return nil, nil, err
	}
	records, err := chute.GetAll(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		if record := records[id]; record.IsPlaceholder() {
			missing = append(missing, fmt.Errorf("%s: %w", id, job.ErrNotFound))
		} else {
			found = append(found, record)
		}
	}
	return found, missing, nil
}

// selectForRetry leaves out the jobs that cannot be run again, and says why.
func (c *cli) selectForRetry(
	ctx context.Context, chute *remote.Client, selected *selection, currentRule bool,
) ([]job.Record, error) {
	filter, err := selected.filter(ctx, chute)
	if err != nil {
		return nil, err
	}
	if len(filter.States) == 0 {
		filter.States = []api.State{api.Failed, api.Cancelled, api.Rejected}
	}
	records, err := chute.Retryable(ctx, filter)
	if err != nil {
		return nil, err
	}
	if records, err = c.pipelinesForJobs(ctx, chute, records); err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r job.Record) bool {
		fault := intake.CheckRetry(&r, currentRule)
		if fault != nil {
			c.warn("%v", fault)
		}
		return fault != nil
	})
	if len(records) == 0 {
		c.stderr.Printf("No job matches that has ended and can be run again, or each was run again already.\n")
	}
	return records, nil
}
