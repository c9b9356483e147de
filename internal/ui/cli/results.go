package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) results() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "results ID",
		Short: "Show what each task or job returned, as a table",
		Long: "Shows a row for each task of an array, for each job of a pipeline, or for the one job: its variables, its state\n" +
			"and its result, whose keys become columns. A task's result is its own RESULT output, or INDEX/RESULT in a\n" +
			"folder output that the tasks share. Retries count: each row is from the last job that ran it.",
		Example:           "  chute results sweep-3f9a\n  chute results sweep -o json | jq 'min_by(.result.loss).variables'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeIDs,
	}
	output := addTableFormat(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		work, err := c.readWork(ctx, chute, args[0])
		if err != nil {
			return err
		}
		results, err := chute.Results(ctx, work)
		if err != nil {
			return err
		}
		defer c.explainResults(work, results)
		switch output.format {
		case formatJSON:
			return printJSON(c.stdout, results)
		case formatCSV:
			return display.WriteCSV(c.stdout, resultTable(results))
		default:
			c.stdout.table(resultText(resultTable(results)))
			return nil
		}
	})
	return cmd
}

// readWork refuses a rejection, for which nothing ran.
func (c *cli) readWork(ctx context.Context, chute *remote.Client, text string) (remote.Work, error) {
	id, err := c.resolveToRead(ctx, chute, text)
	if err != nil {
		return remote.Work{}, err
	}
	work, err := chute.Work(ctx, id)
	switch {
	case err != nil:
		return work, err
	case work.Record.State == api.Rejected:
		return work, refused(errors.New(describeRejection(&work.Record)))
	case work.Record.ID != id:
		c.stderr.Printf("%s was run again; this includes its last retry, %s.\n", id, work.Record.ID)
	}
	return work, nil
}

func (c *cli) explainResults(work remote.Work, results []remote.Result) {
	const mostWarnings = 3
	warned := slices.DeleteFunc(slices.Clone(results), func(r remote.Result) bool { return r.Warning == "" })
	for _, r := range warned[:min(len(warned), mostWarnings)] {
		c.warn("%s", r.Warning)
	}
	if len(warned) > mostWarnings {
		c.warn("%d rows in all have such a warning; -o json has each", len(warned))
	}
	hasResults := slices.ContainsFunc(results, func(r remote.Result) bool { return r.Result != nil })
	switch r := &work.Record; {
	case !r.State.Terminal():
		c.stderr.Printf("%s has not ended; it is %s.\n", r.ID, r.State)
	case r.State != api.Succeeded:
		c.stderr.Printf("%s did not succeed (%s): %s\n", r.ID, r.Reason, cell(r.Message))
	case !hasResults && len(warned) == 0:
		c.stderr.Printf("There is no result. A job or a task writes one as JSON to its output RESULT, " +
			"or a task to $CHUTE_TASK_INDEX/RESULT in a folder output.\n")
	}
}

// resultText marks an empty cell, so that the eye and awk both keep to their columns.
func resultText(table [][]string) [][]string {
	rows := make([][]string, len(table))
	for i, cells := range table {
		for _, c := range cells {
			text := shortCell(c)
			if text == "" {
				text = "-"
			}
			rows[i] = append(rows[i], text)
		}
	}
	return rows
}
