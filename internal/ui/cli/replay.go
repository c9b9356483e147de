package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/ops/replay"
	"github.com/chutejobs/chute/internal/ui/remote"
)

type replayFlags struct {
	dryRun, discard bool
	quiet           time.Duration
	output          *format
}

func (c *cli) replay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [LETTER...]",
		Short: "Send dead letters back to their functions",
		Long: "Sends back the messages that Pub/Sub gave up on: all, or those with the given ids. An upload or a\n" +
			"request with a key makes the job that it would have made, and no second one if that exists.",
		Example: "  chute replay --dry-run\n  chute replay\n  chute replay --discard 14095837261049",
	}
	flags := replayFlags{output: addFormat(cmd)}
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only list them")
	cmd.Flags().BoolVar(&flags.discard, "discard", false, "delete the given letters instead")
	cmd.Flags().DurationVar(&flags.quiet, "patience", 10*time.Second, "stop once Pub/Sub has offered no letter for this long")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "discard")
	cmd.PreRunE = func(_ *cobra.Command, ids []string) error {
		if flags.discard && len(ids) == 0 {
			return misused(errors.New("--discard needs the ids of the letters; `chute replay --dry-run` lists them"))
		}
		return positive("--patience", flags.quiet)
	}
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, ids []string) error {
		box := replay.Open(chute.Cloud)
		err := c.replayLetters(ctx, box, ids, flags)
		closeErr := box.Close(ctx)
		return errors.Join(err, closeErr)
	})
	return cmd
}

func (c *cli) replayLetters(ctx context.Context, box *replay.Box, ids []string, flags replayFlags) error {
	handle, verb := box.Send, "sent back"
	if flags.discard {
		handle, verb = box.Discard, "discarded"
	} else if flags.dryRun {
		handle, verb = func(context.Context, replay.Letter) error { return nil }, "waiting"
	}
	var faults []error
	handled, missing := 0, slices.Clone(ids)
	for letter, err := range box.Letters(ctx, flags.quiet) {
		if err != nil {
			return err
		}
		if len(ids) > 0 && !slices.Contains(ids, letter.ID) {
			continue
		}
		missing = slices.DeleteFunc(missing, func(id string) bool { return id == letter.ID })
		switch err := handle(ctx, letter); {
		case errors.Is(err, replay.ErrNoTopic):
			faults = append(faults, refused(err))
		case err != nil:
			return err
		default:
			handled++
			c.showLetter(letter, flags.output)
		}
		if len(ids) > 0 && len(missing) == 0 {
			break
		}
	}
	c.stderr.Printf("Dead letters %s: %d\n", verb, handled)
	if len(missing) > 0 {
		faults = append(faults, refused(fmt.Errorf("there is no dead letter %s", strings.Join(missing, ", "))))
	}
	return errors.Join(faults...)
}

func (c *cli) showLetter(letter replay.Letter, output *format) {
	if output.isJSON() {
		printJSONLine(c.stdout, letter)
		return
	}
	topic := cmp.Or(letter.Topic, "unknown")
	c.stdout.Printf("%s  %s  %-8s  %s\n", cell(letter.ID), clock(letter.DiedAt), topic, cell(letter.About))
}
