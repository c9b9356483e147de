package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) cost() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Add up what jobs have cost",
		Long: "Adds up jobs, failures and estimated cost, with running attempts so far. Packs and pipelines count through their\n" +
			"jobs. UNPRICED counts the jobs that ran on a machine with no known price. By queue, it also shows each budget and\n" +
			"what the whole queue has spent in this month. -o json prints a line for each group.",
		Example: "  chute cost --since 7d\n  chute cost --since 2026-03-01 --until 2026-04-01 --by label:project -o csv",
		Args:    cobra.NoArgs,
	}
	output, selected := addTableFormat(cmd), addSelection(cmd)
	grouping := cmd.Flags().String("by", string(remote.ByQueue), "the `group`s: queue, rule, name or label:KEY")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		by, err := remote.ParseGrouping(*grouping)
		if err != nil {
			return inFlag("--by", err)
		}
		filter, err := selected.filter(ctx, chute)
		if err != nil {
			return err
		}
		costs, err := chute.Costs(ctx, filter, by, 0)
		if err != nil {
			return err
		}
		defer c.explainCosts(costs)
		switch output.format {
		case formatJSON:
			for _, group := range costs.Groups {
				printJSONLine(c.stdout, group)
			}
		case formatCSV:
			return display.WriteCSV(c.stdout, costSheet(costs.Groups))
		default:
			c.stdout.table(costTable(costs, by))
		}
		return nil
	})
	return cmd
}

func (c *cli) explainCosts(costs remote.Costs) {
	if n := costs.Total.Unpriced; n > 0 {
		c.warn("%d of the jobs ran on machines with no known price, so the cost is too low", n)
	}
	if !costs.KeptSince.IsZero() {
		c.stderr.Printf("This leaves out expired records: those of jobs that ended before about %s.\n",
			costs.KeptSince.Format(time.DateOnly))
	}
}

func costSheet(groups []remote.CostGroup) [][]string {
	usd := func(amount float64) string { return strconv.FormatFloat(amount, 'f', -1, 64) }
	rows := [][]string{{"group", "jobs", "failures", "costUsd", "unpriced"}}
	for _, g := range groups {
		rows = append(
			rows,
			[]string{g.Group, strconv.Itoa(g.Jobs), strconv.Itoa(g.Failures), usd(g.CostUSD), strconv.Itoa(g.Unpriced)},
		)
	}
	return rows
}

func costTable(costs remote.Costs, by remote.Grouping) [][]string {
	rows := [][]string{{cell(strings.ToUpper(string(by))), "JOBS", "FAILURES", "COST", "UNPRICED"}}
	if slices.ContainsFunc(costs.Groups, func(g remote.CostGroup) bool { return g.Budget != nil }) {
		rows[0] = append(rows[0], "THIS MONTH'S BUDGET")
	}
	costs.Total.Group = "(total)"
	for _, g := range append(costs.Groups, costs.Total) {
		budget := "-"
		if g.Budget != nil {
			budget = g.Budget.String()
		}
		row := []string{
			cmp.Or(shortCell(g.Group), "(none)"), strconv.Itoa(g.Jobs), strconv.Itoa(g.Failures),
			job.FormatCost(g.CostUSD), strconv.Itoa(g.Unpriced), budget,
		}
		rows = append(rows, row[:len(rows[0])])
	}
	return rows
}
