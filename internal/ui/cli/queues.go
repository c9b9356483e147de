package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const figuresHelp = `  USED         █  held by what runs
  PIPELINED    ▓  promised to what does not run yet
  RELEASING    ▒  held by what is stopping
  IDLE            the limit, less used and releasing
  FUTURE IDLE     idle once the releasing is gone and the pipelined has started`

var accountHeader = []string{"RESOURCE", "", "LIMIT", "USED", "PIPELINED", "RELEASING", "IDLE", "FUTURE IDLE"}

func (c *cli) queues() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "queues",
		Short:   "Show how much of each queue is in use",
		Long:    "Shows each queue's waiting jobs, and for each resource:\n\n" + figuresHelp,
		Example: "  chute queues\n  chute queues -o json | jq '.[] | {name, waiting}'",
		Args:    cobra.NoArgs,
	}
	output := addFormat(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		queues, err := chute.Queues(ctx)
		if err != nil {
			return err
		}
		if output.isJSON() {
			return printJSON(c.stdout, queues)
		}
		rows := [][]string{append([]string{"QUEUE", "WAITING"}, accountHeader...)}
		for _, q := range queues {
			if len(q.Resources) == 0 {
				q.Resources = []quota.Account{{Resource: job.ResourceJobs}}
			}
			rows = append(rows, accountRows(q.Resources, q.Name, waitingCell(q))...)
		}
		c.stdout.table(rows)
		c.printHolds(queues)
		return nil
	})
	return cmd
}

func waitingCell(q remote.Queue) string {
	if q.Held == 0 {
		return fmt.Sprint(q.Waiting)
	}
	return fmt.Sprintf("%d, and %d held", q.Waiting, q.Held)
}

// accountRows has the leading cells in its first row only.
func accountRows(accounts []quota.Account, leading ...string) (rows [][]string) {
	for _, a := range accounts {
		row := append(slices.Clone(leading), a.Resource, bar(a))
		for _, amount := range []*int64{a.Limit, &a.Used, &a.Pipelined, &a.Releasing, a.Idle, a.FutureIdle} {
			row = append(row, a.Format(amount))
		}
		rows = append(rows, row)
		leading = make([]string, len(leading))
	}
	return rows
}

func bar(a quota.Account) string {
	const width = 20
	if a.Limit == nil {
		return ""
	}
	used, pipelined, releasing := a.Shares()
	cells := func(share float64) int { return min(width, int(math.Ceil(share*width-1e-9))) }
	first, second, third := cells(used), cells(used+pipelined), cells(used+pipelined+releasing)
	return strings.Repeat("█", first) +
		strings.Repeat("▓", second-first) +
		strings.Repeat("▒", third-second) +
		strings.Repeat("·", width-third)
}
