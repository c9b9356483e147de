package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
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
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var seen uint
		return chute.Events(ctx, func() { c.stderr.Printf("Waiting for completions.\n") }, func(event topics.Completion) {
			if ctx.Err() != nil {
				return
			}
			c.printEvent(event, output)
			if seen++; seen == *count {
				stop()
			}
		})
	})
	return cmd
}

func (c *cli) printEvent(event topics.Completion, output *format) {
	var ended api.Summary
	switch err := json.Unmarshal(event.Data, &ended); {
	case err != nil:
		c.warn("skipped a message that is not a completion: %v", err)
	case output.isJSON():
		printJSONLine(c.stdout, event)
	default:
		c.stdout.Printf(
			"%s  %s  %s: %s\n",
			clock(ended.FinishedAt),
			cell(ended.ID),
			c.stdout.state(api.State(cell(string(ended.State)))),
			cell(ended.Message),
		)
	}
}
