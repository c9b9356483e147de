package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) cancel() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel [ID...]",
		Short: "Cancel jobs",
		Long: "Cancels the named jobs, or every unfinished job that the flags select. It returns once each\n" +
			"cancel is recorded; `chute wait` returns once the job has stopped. Jobs are cancelled before those\n" +
			"in their `after`, so that each ends as Cancelled.\n\n" +
			"Cancelling a pipeline cancels all its jobs, whatever their labels, and so does --pipeline with no other flag.",
		Example:           "  chute cancel align-3f9a\n  chute cancel --rule thumbnails --state queued",
		ValidArgsFunction: c.completeIDs,
	}
	output, selected := addFormat(cmd), addSelection(cmd)
	cmd.Args = selected.orIDs
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		ids, err := toCancel(ctx, chute, args, selected)
		if err != nil {
			return err
		}
		records, err := cancelAll(ctx, chute, ids)
		if err != nil {
			return err
		}
		if output.isJSON() {
			return printJobs(c.stdout, records)
		}
		if len(ids) == 0 {
			c.stderr.Printf("No unfinished job matches.\n")
		}
		for _, record := range records {
			c.stdout.Printf("%s %s\n", record.ID, cancelOutcome(record))
		}
		return nil
	})
	return cmd
}

// cancelAll returns the records in the order of the ids. It goes on past an error, since the rest should still stop.
func cancelAll(ctx context.Context, chute *remote.Client, ids []string) ([]job.Record, error) {
	stages, err := chute.CancelOrder(ctx, ids)
	if err != nil {
		return nil, err
	}
	var errs []error
	cancelled := map[string]job.Record{}
	for _, stage := range stages {
		outcomes := make([]remote.Outcome, len(stage))
		inParallel(len(stage), func(i int) { outcomes[i].Record, outcomes[i].Err = chute.Cancel(ctx, stage[i]) })
		for i, outcome := range outcomes {
			cancelled[stage[i]] = outcome.Record
			errs = append(errs, outcome.Err)
		}
	}
	records := make([]job.Record, len(ids))
	for i, id := range ids {
		records[i] = cancelled[id]
	}
	return records, errors.Join(errs...)
}

func toCancel(ctx context.Context, chute *remote.Client, args []string, selected *selection) ([]string, error) {
	if len(args) > 0 {
		return resolveAll(ctx, chute, args)
	}
	filter, err := selected.filter(ctx, chute)
	if err != nil {
		return nil, err
	}
	if selected.isWholePipeline() {
		return []string{filter.Pipeline}, nil // That also stops the jobs that it has yet to make.
	}
	if len(filter.States) == 0 {
		filter.States = slices.DeleteFunc(api.States(), api.State.Terminal)
	}
	records, err := chute.List(ctx, filter, 0)
	var ids []string
	for _, record := range remote.WithoutCoveredJobs(records) {
		if !record.State.Terminal() {
			ids = append(ids, record.ID)
		}
	}
	return ids, err
}

func cancelOutcome(record job.Record) string {
	switch {
	case record.IsPlaceholder():
		return "is not known; it will be cancelled if its request arrives"
	case record.State == api.Cancelled:
		return "is cancelled"
	case record.State.Terminal():
		return "had already ended: " + string(record.State)
	default:
		return "is stopping"
	}
}
