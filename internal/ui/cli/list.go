package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List jobs, newest first",
		Long: "Lists jobs, newest first. A pipeline is one line, with how many jobs of each step have succeeded.\n" +
			"Its own jobs are listed by any flag that can tell them apart: all but --state, --rule, --since and --until.\n\n" +
			"--search takes a job's name, the start of its id, the name, path or address of its uploaded file, or a\n" +
			"pipeline's item. Letter case does not matter, and a file's extensions may be left out.\n\n" +
			"TOOK is the time from a job's arrival to its end, and RAN the part of it in which the job ran and did not wait.\n" +
			"OBJECT, the upload that started a job, LABELS, STEP and ITEM appear if any job has them. In a pipe they and RAN follow WHY.",
		Example: "  chute list --state failed --rule thumbnails\n  chute list -l order=ORD-42 -o json\n  chute list --watch\n" +
			"  chute list --search sample.txt\n  chute list --since today --state failed,rejected\n  chute list --pipeline run-3f9a --step align",
		Args: cobra.NoArgs,
	}
	output, selected := addFormat(cmd), addSelection(cmd)
	search := cmd.Flags().String("search", "", "only jobs with this name, file, item or start of an id, as `text`")
	limit := cmd.Flags().Uint("limit", 50, "the most jobs to list; 0 lists all")
	watch := cmd.Flags().BoolP("watch", "w", false, "go on, and print a line for each change")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		filter, err := selected.filter(ctx, chute)
		if err != nil {
			return err
		}
		filter.Search = strings.TrimSpace(*search)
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
		case len(records) == 0 && selected.isEmpty() && filter.Search == "":
			c.stderr.Printf("There are no jobs yet. Start one with `chute run`, `chute submit` or `chute drop`.\n")
		case len(records) == 0:
			c.stderr.Printf("No job matches.\n")
		default:
			c.stdout.table(c.listTable(records))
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

// listTable has columns for the step and the item if any job is a pipeline's.
func (c *cli) listTable(records []job.Record) [][]string {
	rows := [][]string{c.listHeader()}
	for _, r := range records {
		rows = append(rows, c.listRow(&r, r.Message))
	}
	addColumn := func(at int, heading string, cellOf func(*job.Record) string) {
		rows[0] = slices.Insert(rows[0], at, heading)
		for i := range records {
			rows[i+1] = slices.Insert(rows[i+1], at, cellOf(&records[i]))
		}
	}
	// A further column goes where it reads best, but last in a pipe: scripts find the first five by their places.
	place := func(inTerminal int) int {
		if c.stdout.terminal {
			return inTerminal
		}
		return len(rows[0])
	}
	beforeWhy := func() int { return place(len(rows[0]) - 1) }
	addColumn(beforeWhy(), "RAN", func(r *job.Record) string {
		_, ran := display.Durations(r, time.Now())
		return span(ran)
	})
	if slices.ContainsFunc(records, func(r job.Record) bool { return r.Source.Object != nil }) {
		addColumn(beforeWhy(), "OBJECT", objectCell)
	}
	if slices.ContainsFunc(records, func(r job.Record) bool { return len(r.Labels) > 0 }) {
		addColumn(beforeWhy(), "LABELS", func(r *job.Record) string { return cmp.Or(shortCell(joinLabels(r.Labels, ",")), "-") })
	}
	if slices.ContainsFunc(records, func(r job.Record) bool { return r.Pipeline != "" }) {
		addColumn(place(1), "STEP", func(r *job.Record) string { return cmp.Or(r.Step, "-") })
		addColumn(place(2), "ITEM", func(r *job.Record) string { return cmp.Or(shortCell(r.Item), "-") })
	}
	return rows
}

// objectCell keeps the end of a long name, which is what tells uploads apart.
func objectCell(r *job.Record) string {
	const longest = 60
	if r.Source.Object == nil {
		return "-"
	}
	runes := []rune(cell(r.Source.Object.String()))
	if len(runes) > longest {
		return "…" + string(runes[len(runes)-longest+1:])
	}
	return string(runes)
}

func (c *cli) listRow(r *job.Record, message string) []string {
	took := cmp.Or(r.FinishedAt, time.Now()).Sub(r.CreatedAt)
	return []string{r.ID, c.stdout.state(r.State), span(time.Since(r.CreatedAt)), span(took), shortCell(message)}
}

func shortCell(text string) string {
	const longest = 80
	runes := []rune(cell(text))
	if len(runes) > longest {
		runes = append(runes[:longest-1], '…')
	}
	return string(runes)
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
		for _, r := range records {
			if output.isJSON() {
				printJSONLine(c.stdout, r.Job)
			} else {
				c.printWatched(c.listRow(&r, titled(&r, r.Message)))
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
