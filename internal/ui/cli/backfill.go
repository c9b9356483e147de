package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) backfill() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill gs://BUCKET/PREFIX",
		Short: "Run the rules over objects that are already there",
		Long: "Starts the jobs that the objects would start if they were uploaded now, and prints the ids of the new ones.\n" +
			"They have the ids that live events give, so you can interrupt it, repeat it and run it beside uploads.\n" +
			"An object whose job was rejected gets that job, if it can run now.\n\n" +
			"With --redo it starts only the jobs of objects whose latest job ended in one of those states.",
		Example: "  chute backfill gs://chute-inbox/photos/ --rule thumbnails --dry-run\n" +
			"  chute backfill gs://chute-inbox/photos/ --redo failed,rejected",
		Args: cobra.ExactArgs(1),
	}
	var b remote.Backfill
	output := addFormat(cmd)
	cmd.Flags().StringVar(&b.Rule, "rule", "", "run only this rule")
	cmd.Flags().BoolVar(&b.DryRun, "dry-run", false, "start nothing, and list the jobs with their rules and objects")
	redo := cmd.Flags().StringSlice("redo", nil, "run today's rule for objects whose latest job ended in these `states`")
	completeFlag(cmd, "redo", endStates()...)
	cmd.PreRunE = func(*cobra.Command, []string) error { return refuseEmpty(cmd, "redo") }
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) (err error) {
		if b.Prefix, err = api.ParseLocation(args[0]); err != nil {
			return misused(err)
		}
		if b.Redo, err = parseStates("--redo", *redo, endStates()); err != nil {
			return err
		}
		if b.Config, err = chute.Config(ctx); err != nil {
			return err
		}
		if err := checkBackfill(b, chute.Cloud.Settings.Inbox); err != nil {
			return misused(err)
		}
		tally := backfillTally{cli: c, dryRun: b.DryRun, json: output.isJSON(), bar: c.progress(-1, "objects")}
		return tally.finish(chute.Backfill(ctx, b, tally.add))
	})
	return cmd
}

func checkBackfill(b remote.Backfill, inbox string) error {
	var names []string
	for _, r := range b.Config.Rules {
		if cmp.Or(r.Bucket, inbox) == b.Prefix.Bucket {
			names = append(names, r.Name)
		}
	}
	switch {
	case len(names) == 0:
		return fmt.Errorf("no rule of the installation watches gs://%s", b.Prefix.Bucket)
	case b.Rule != "" && !slices.Contains(names, b.Rule):
		suggestion := document.Suggest(b.Rule, names)
		return fmt.Errorf("no rule %s watches gs://%s; %s", document.Quote(b.Rule), b.Prefix.Bucket, suggestion)
	}
	return nil
}

type backfillTally struct {
	*cli
	dryRun, json                        bool
	bar                                 progress
	objects, started, existed, rejected int
}

func (t *backfillTally) add(objects int, jobs []remote.BackfillJob) {
	t.bar.clear()
	for _, j := range jobs {
		switch {
		case j.Rejected != "":
			t.rejected++
			t.warn("%s: %s", j.ID, j.Rejected)
		case j.Existed:
			t.existed++
		default:
			t.started++
		}
		switch {
		case t.json:
			printJSONLine(t.stdout, j)
		case j.Existed:
		case t.dryRun:
			t.stdout.Printf("%s  %s  %s\n", j.ID, j.Rule, harmless(j.Object.String()))
		default:
			t.stdout.Printf("%s\n", j.ID)
		}
	}
	t.objects += objects
	t.bar.add(objects)
}

func (t *backfillTally) finish(err error) error {
	t.bar.finish()
	verb := "started"
	if t.dryRun {
		verb = "would start"
	}
	objects, jobs := english.Plural(t.objects, "object", ""), english.Plural(t.started, "job", "")
	t.stderr.Printf("%s %s %s; %d existed already.\n", objects, verb, jobs, t.existed)
	if err == nil && t.rejected > 0 {
		return refused(fmt.Errorf("%s cannot run", english.Plural(t.rejected, "more job", "")))
	}
	return err
}
