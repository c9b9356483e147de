package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/schedules"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) schedules() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schedules",
		Short:   "Show the last and next run of each schedule",
		Long:    "Shows the last and next run of each schedule, in its own time zone, and the last tick that it skipped.",
		Example: "  chute schedules\n  chute schedules run nightly",
		Args:    cobra.NoArgs,
	}
	output := addFormat(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) error {
		cfg, err := chute.Config(ctx)
		if err != nil {
			return err
		}
		all, err := chute.Schedules(ctx, cfg)
		switch {
		case err != nil:
			return err
		case output.isJSON():
			return printJSON(c.stdout, all)
		case len(all) == 0:
			c.stderr.Printf("The configuration has no schedule.\n")
			return nil
		}
		rows := [][]string{{"SCHEDULE", "CRON", "LAST RUN", "JOB", "STATE", "NEXT RUN", "SKIPPED"}}
		for _, s := range all {
			rows = append(rows, scheduleRow(s))
		}
		c.stdout.table(rows)
		return nil
	})
	cmd.AddCommand(c.runSchedule())
	return cmd
}

func scheduleRow(s schedules.Status) []string {
	last, next, skipped := "never", display.Tick(s.Next), "-"
	if s.Last.JobID != "" {
		last = display.Tick(s.Last.At)
	}
	if s.Overdue {
		next += " (overdue)"
	}
	if s.LastSkip.JobID != "" {
		skipped = display.Tick(s.LastSkip.At) + ", as " + s.LastSkip.JobID + " had not ended"
	}
	if s.Skips > 1 {
		skipped += " (" + english.Plural(s.Skips, "tick", "") + " in a row)"
	}
	return []string{s.Name, cell(s.Cron), last, cmp.Or(s.Last.JobID, "-"), cmp.Or(string(s.LastState), "-"), next, skipped}
}

func (c *cli) runSchedule() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run NAME",
		Short: "Run a schedule's job now",
		Long: "Starts the schedule's job now, even if its last one has not ended, and prints the id.\n" +
			"It needs an operator's grants.",
		Example: "  chute schedules run nightly\n  chute wait $(chute schedules run nightly)",
		Args:    cobra.ExactArgs(1),
	}
	output := addFormat(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		cfg, err := chute.Config(ctx)
		if err != nil {
			return err
		}
		if _, err := cfg.Schedule(args[0]); err != nil {
			return refused(err)
		}
		record, err := chute.RunSchedule(ctx, args[0])
		switch {
		case gcp.IsDenied(err):
			return fmt.Errorf("only the members of access.operators can run a schedule: %w", err)
		case err != nil:
			return err
		case output.isJSON():
			err = printJSON(c.stdout, record.Job)
		default:
			c.stdout.Printf("%s\n", record.ID)
		}
		if record.State == api.Rejected {
			return remote.Rejection(record.Reason, record.Message)
		}
		return err
	})
	return cmd
}
