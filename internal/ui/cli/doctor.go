package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/ops/doctor"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) doctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check an installation, and say how to fix each fault",
		Long: "Checks topics, subscriptions, dead letters, indexes, notifications and the scheduler. Each function is\n" +
			"sent a message, and answers with its own access to buckets and targets. Exits with 1 if there is a fault.\n" +
			"A call that is denied is made again until --patience has passed, since a new grant takes some minutes.",
		Example: "  chute doctor --project acme-prod --smoke",
		Args:    cobra.NoArgs,
	}
	output := addFormat(cmd)
	smoke := cmd.Flags().Bool("smoke", false, "then run three real jobs on each target: with mounts, with the agent, and failing")
	image := cmd.Flags().String("image", "docker.io/library/busybox:1.37", "the image of those jobs; it needs sh and cat")
	patience := cmd.Flags().Duration("patience", 2*time.Minute, "how long a function may take to answer, or a new grant to work")
	cmd.PreRunE = func(*cobra.Command, []string) error { return positive("--patience", *patience) }
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		d := &doctor.Doctor{Chute: chute, Patience: *patience, Show: func(finding doctor.Finding) {
			if ctx.Err() == nil {
				c.showFinding(finding, output)
			}
		}}
		d.Examine(ctx)
		for _, advice := range d.Advice(ctx) {
			c.stderr.Printf("%s\n", advice)
		}
		if *smoke && d.Faults() > 0 {
			c.stderr.Printf("No job is run until these faults are fixed.\n")
		} else if *smoke {
			c.stderr.Printf("Running three jobs on each target, of which one fails on purpose.\n" +
				"A new machine takes some minutes.\n")
			d.Smoke(ctx, *image)
		}
		if d.Faults() > 0 {
			return refused(fmt.Errorf("%d of the checks failed", d.Faults()))
		}
		return nil
	})
	return cmd
}

func (c *cli) showFinding(finding doctor.Finding, output *format) {
	switch {
	case output.isJSON():
		printJSONLine(c.stdout, finding)
	case finding.Fault == "":
		c.stdout.Printf("%s     %s\n", c.stdout.paint(green, "ok"), cell(finding.Subject))
	default:
		label := c.stdout.paint(red, "FAULT")
		c.stdout.Printf("%s  %s: %s\n       %s\n", label, cell(finding.Subject), cell(finding.Fault), cell(finding.Fix))
	}
}

func positive(flag string, d time.Duration) error {
	if d <= 0 {
		return misused(errors.New(flag + " must be more than zero"))
	}
	return nil
}
