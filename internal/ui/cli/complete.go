package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// completeIDs offers the ids that start with what is typed, or the newest if nothing is.
func (c *cli) completeIDs(cmd *cobra.Command, args []string, prefix string) (ids []string, _ cobra.ShellCompDirective) {
	const most, timeout = 50, 5 * time.Second
	err := c.connected(func(ctx context.Context, chute *remote.Client, _ []string) (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if prefix != "" {
			ids, err = chute.Store.WithPrefix(ctx, prefix, most)
			return err
		}
		records, err := chute.List(ctx, store.Filter{}, most)
		for _, record := range records {
			ids = append(ids, cobra.CompletionWithDesc(record.ID, string(record.State)))
		}
		return err
	})(cmd, args)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError | cobra.ShellCompDirectiveNoFileComp
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeFlag offers a fixed set of values, in lower case.
func completeFlag[T ~string](cmd *cobra.Command, flag string, values ...T) {
	var choices []string
	for _, value := range values {
		choices = append(choices, strings.ToLower(string(value)))
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
