package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List jobs, newest first",
		Example: "  chute list --state failed --rule thumbnails\n  chute list -l order=ORD-42 -o json\n  chute list --watch",
		Args:    cobra.NoArgs,
	}
	output, selected := addFormat(cmd), addSelection(cmd)
	limit := cmd.Flags().Uint("limit", 50, "the most jobs to list; 0 lists all")
	watch := cmd.Flags().BoolP("watch", "w", false, "go on, and print a line for each change")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		filter, err := selected.filter()
		if err != nil {
			return err
		}
		skipped := newSkipWarner(c.stderr)
		chute = chute.Reporting(skipped.warn)
		list := func() ([]job.Record, error) { return chute.ListExplained(ctx, filter, int(*limit)) }
		if *watch {
			return c.watch(ctx, chute, list, output)
		}
		switch records, err := list(); {
		case err != nil:
			return err
		case output.isJSON():
			return printJobs(c.stdout, records)
		case len(records) == 0 && skipped.hasWarned():
			c.stderr.Printf("No other job matches.\n")
		case len(records) == 0 && selected.isEmpty():
			c.stderr.Printf("There are no jobs yet. Start one with `chute run`, `chute submit` or `chute drop`.\n")
		case len(records) == 0:
			c.stderr.Printf("No job matches.\n")
		default:
			c.stdout.table(append([][]string{c.listHeader()}, c.listRows(records)...))
			if len(records) == int(*limit) {
				c.stderr.Printf("These are the newest %d; --limit 0 lists all.\n", *limit)
			}
		}
		return nil
	})
	return cmd
}

func (c *cli) listHeader() []string {
	return []string{"ID", c.stdout.paint(plain, "STATE"), "AGE", "TOOK", "WHY"}
}

func (c *cli) listRows(records []job.Record) (rows [][]string) {
	const longestMessage = 80
	for _, r := range records {
		message := []rune(cell(r.Message))
		if len(message) > longestMessage {
			message = append(message[:longestMessage-1], '…')
		}
		took := cmp.Or(r.FinishedAt, time.Now()).Sub(r.CreatedAt)
		rows = append(rows, []string{r.ID, c.stdout.state(r.State), span(time.Since(r.CreatedAt)), span(took), string(message)})
	}
	return rows
}

// watch prints, oldest first, the listed jobs whose state or reason is new. A job
// that leaves the list, as a running one does at its end, is printed once more.
func (c *cli) watch(ctx context.Context, chute *remote.Client, list func() ([]job.Record, error), output *format) error {
	if !output.isJSON() {
		c.printWatched(c.listHeader())
	}
	var shown map[string]api.Transition
	return remote.Poll(ctx, func() (bool, error) {
		records, err := list()
		if err != nil {
			return false, err
		}
		before := shown
		shown = map[string]api.Transition{}
		for _, r := range records {
			shown[r.ID] = api.Transition{State: r.State, Reason: r.Reason}
		}
		left, err := chute.Store.GetAll(ctx, slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(id string) bool {
			return shown[id].State != "" || before[id].State.Terminal()
		}))
		records = slices.DeleteFunc(slices.AppendSeq(records, maps.Values(left)), func(r job.Record) bool {
			return before[r.ID] == api.Transition{State: r.State, Reason: r.Reason}
		})
		slices.SortFunc(records, func(a, b job.Record) int { return a.CreatedAt.Compare(b.CreatedAt) })
		for i, row := range c.listRows(records) {
			if output.isJSON() {
				printJSONLine(c.stdout, records[i].Job)
			} else {
				c.printWatched(row)
			}
		}
		return false, err
	})
}

// printWatched has room for the longest id and state, since later rows cannot move earlier ones.
func (c *cli) printWatched(row []string) {
	stateWidth := len(c.stdout.state(api.Submitting))
	c.stdout.Printf("%-41s  %-*s  %-6s  %-6s  %s\n", row[0], stateWidth, row[1], row[2], row[3], row[4])
}
