package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

var scopeFlags = []string{"queue", "rule", "all"}

// addScope fills in the scope. An empty name is refused, since an unset shell variable would otherwise mean everything.
func addScope(cmd *cobra.Command, order *job.PauseOrder) (isGiven func() bool) {
	flags := cmd.Flags()
	flags.StringVar(&order.Queue, "queue", "", "the jobs of this queue")
	flags.StringVar(&order.Rule, "rule", "", "the jobs of this rule, with its pipelines and backfills")
	all := flags.Bool("all", false, "the whole installation")
	cmd.MarkFlagsMutuallyExclusive(scopeFlags...)
	isGiven = func() bool { return *all || order.Scope != job.Scope{} }
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !isGiven() && (slices.ContainsFunc(scopeFlags, flags.Changed) || flags.Changed("reason")) {
			return misused(errors.New("give --queue or --rule with a name, or --all"))
		}
		order.Reason = cell(strings.ToValidUTF8(order.Reason, ""))
		if err := order.Validate(); err != nil {
			return misused(err)
		}
		return nil
	}
	return isGiven
}

func (c *cli) pause() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Hold the new attempts of a queue, a rule or everything",
		Long: "Holds every new attempt as Queued (Paused) until `chute resume`. Attempts that have begun go on, and\n" +
			"requests are still recorded. It returns once the pause is in force, after about 11 seconds.\n" +
			"Without --queue, --rule or --all, it lists the pauses in force.",
		Example: "  chute pause --queue web --reason 'the database is down'\n  chute pause --all\n  chute pause",
		Args:    cobra.NoArgs,
	}
	order := job.PauseOrder{Paused: true}
	hasScope, output := addScope(cmd, &order), addFormat(cmd)
	cmd.Flags().StringVar(&order.Reason, "reason", "", "why, for the owners of the held jobs to read")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		if !hasScope() {
			return c.listPauses(ctx, chute, output)
		}
		stored, _, err := chute.Order(ctx, order)
		if err != nil {
			return err
		}
		c.stderr.Printf("The pause is stored. Waiting until every worker knows of it.\n")
		if err := chute.AwaitInForce(ctx, order.Scope); err != nil {
			return err
		}
		if output.isJSON() {
			return printJSON(c.stdout, stored)
		}
		c.stdout.Printf("%s\n", cell(stored.Describe()))
		return nil
	})
	return cmd
}

func (c *cli) listPauses(ctx context.Context, chute *remote.Client, output *format) error {
	pauses, err := chute.Pauses(ctx)
	switch {
	case err != nil:
		return err
	case output.isJSON():
		return printJSON(c.stdout, append([]job.PauseOrder{}, pauses...))
	case len(pauses) == 0:
		c.stderr.Printf("No pause is in force. To begin one, give --queue, --rule or --all.\n")
	}
	for _, pause := range pauses {
		c.stdout.Printf("%s\n", cell(pause.Describe()))
	}
	return nil
}

func (c *cli) resume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "End a pause",
		Long: "Ends the pause that `chute pause` began with the same flag, and releases its jobs in their order.\n" +
			"Any other pause stays in force, also after --all, and is listed.",
		Example: "  chute resume --queue web\n  chute resume --all",
		Args:    cobra.NoArgs,
	}
	var order job.PauseOrder
	addScope(cmd, &order)
	cmd.MarkFlagsOneRequired(scopeFlags...)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		switch _, changed, err := chute.Order(ctx, order); {
		case err != nil:
			return err
		case changed:
			c.stdout.Printf("Resumed %s.\n", cell(order.Name()))
		default:
			c.stderr.Printf("There is no pause of %s to end.\n", cell(order.Name()))
		}
		others, err := chute.Pauses(ctx)
		for _, pause := range others {
			c.stderr.Printf("Still in force: %s\n", cell(pause.Describe()))
		}
		return err
	})
	return cmd
}

// printHolds says once what holds the jobs of each queue.
func (c *cli) printHolds(queues []remote.Queue) {
	var lines []string
	for _, queue := range queues {
		for _, pause := range queue.Pauses {
			lines = append(lines, "Paused: "+pause.Describe())
		}
		if queue.OverBudget != "" {
			lines = append(lines, "OverBudget: "+queue.OverBudget)
		}
	}
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		c.stdout.Printf("%s\n", cell(line))
	}
}
