package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) capacity() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity [TARGET...]",
		Short: "Show how much room the clusters' nodes have",
		Long: "Reads each GKE target's nodes and pods with your own credentials, and shows for each resource:\n\n" +
			figuresHelp,
		Example: "  chute capacity\n  chute capacity gke-main -o json",
	}
	output := addFormat(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		cfg, err := chute.Config(ctx)
		if err != nil {
			return err
		}
		targets, err := clusterTargets(cfg.Targets, args)
		if err != nil {
			return err
		}
		all := chute.Capacity(ctx, targets)
		var errs []error
		for _, target := range all {
			if target.Error != "" {
				errs = append(errs, fmt.Errorf("%s: %s", target.Target, target.Error))
			}
		}
		if output.isJSON() {
			errs = append(errs, printJSON(c.stdout, all))
		} else {
			c.printCapacity(all)
		}
		return errors.Join(errs...)
	})
	return cmd
}

func clusterTargets(all []config.Target, names []string) (chosen []config.Target, _ error) {
	for _, name := range names {
		i := slices.IndexFunc(all, func(t config.Target) bool { return t.Name == name && t.Settings.HasNodes() })
		if i < 0 {
			return nil, misused(fmt.Errorf("there is no GKE target %q; `chute capacity` shows them all", name))
		}
		chosen = append(chosen, all[i])
	}
	if len(names) == 0 {
		return all, nil
	}
	return chosen, nil
}

func (c *cli) printCapacity(all []remote.Capacity) {
	if len(all) == 0 {
		c.stderr.Printf("The configuration has no GKE target. Batch has no nodes to show; see `chute queues`.\n")
	}
	rows := [][]string{append([]string{"TARGET", "NODE"}, accountHeader...)}
	for _, target := range all {
		if len(target.Nodes) == 0 && target.Error == "" {
			c.stderr.Printf("%s has no nodes now.\n", target.Target)
		}
		for _, node := range target.Nodes {
			if node.Closed != "" {
				node.Name += " (" + node.Closed + ")"
			}
			rows = append(rows, accountRows(node.Resources, target.Target, node.Name)...)
		}
	}
	if len(rows) > 1 {
		c.stdout.table(rows)
	}
}
