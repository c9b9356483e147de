package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) events() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print completion events as they come",
		Long: "Prints each completion from now on, through a subscription of its own that it removes at the end.\n" +
			"With -o json, each line is a CloudEvent.",
		Example: "  chute events -o json | jq -r .data.state",
		Args:    cobra.NoArgs,
	}
	output := addFormat(cmd)
	count := cmd.Flags().Uint("count", 0, "exit after this many events; 0 goes on until interrupted")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		subscription, err := chute.Subscribe(ctx, "")
		if err != nil {
			return err
		}
		c.stderr.Printf("Waiting for completions.\n")
		err = c.printEvents(ctx, subscription, *count, output)
		closeErr := subscription.Close()
		return errors.Join(err, closeErr)
	})
	return cmd
}

// printEvents returns after count events, or for 0 when ctx ends.
func (c *cli) printEvents(ctx context.Context, subscription *remote.Subscription, count uint, output *format) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var seen uint
	show := func(_ context.Context, event api.Event) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		c.printEvent(event, output)
		seen++
		if seen == count {
			stop()
		}
		return nil
	}
	return subscription.Receive(ctx, show, func(err error) { c.warn("skipped a message that is not a completion: %v", err) })
}

func (c *cli) printEvent(event api.Event, output *format) {
	if output.isJSON() {
		printJSONLine(c.stdout, event)
		return
	}
	ended := event.Job
	state := c.stdout.state(api.State(cell(string(ended.State))))
	c.stdout.Printf("%s  %s  %s: %s\n", clock(ended.FinishedAt), cell(ended.ID), state, cell(ended.Message))
}
