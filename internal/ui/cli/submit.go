package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// parallelCalls bounds the calls of one command that are under way at once.
const parallelCalls = 16

func (c *cli) submit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit FILE...",
		Short: "Publish job requests",
		Long: "Publishes each file as a request, waits until it is recorded, and prints the job ids.\n" +
			"A request without a key gets a random one. The file - is standard input.\n" +
			"--env, --label and --workdir override what the files say at the top, but not in a step, role or task.",
		Example: "  chute submit align.job.yaml --wait\n  id=$(chute submit train.job.yaml -e EPOCHS=3)\n" +
			"  chute submit train.job.yaml --workdir . --grid LR=.01,.1 --grid WD=0,.01",
		Args: cobra.MinimumNArgs(1),
	}
	output, wait, added := addFormat(cmd), addWait(cmd), addAdditions(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, files []string) (err error) {
		composer := c.composer(added, chute.Cloud.Settings.WorkBucket())
		bodies := make([][]byte, len(files))
		for i, file := range files {
			if bodies[i], _, err = composer.readFile(file); err != nil {
				return err
			}
		}
		if err := composer.upload(ctx, chute); err != nil {
			return err
		}
		outcomes := make([]remote.Outcome, len(files))
		inParallel(len(files), func(i int) {
			if err := ctx.Err(); err != nil {
				outcomes[i].Err = err
				return
			}
			outcomes[i].Record, outcomes[i].Err = chute.Submit(ctx, requestName(files[i]), bodies[i])
		})
		ids, err := c.printStarted(outcomes, output)
		if ctx.Err() != nil {
			c.printWhatWasSent(files, outcomes)
			return errors.Join(err, ctx.Err())
		}
		waitErr := wait.ifAsked(ctx, c, chute, ids)
		return errors.Join(err, waitErr)
	})
	return cmd
}

// printWhatWasSent lets the user of an interrupted submit send the rest, and nothing twice.
func (c *cli) printWhatWasSent(files []string, outcomes []remote.Outcome) {
	c.stderr.Printf("Interrupted. This is what became of each file:\n")
	rows := make([][]string, len(files))
	for i, file := range files {
		rows[i] = []string{"  " + cell(file), describeSending(outcomes[i])}
	}
	c.stderr.table(rows)
}

func describeSending(outcome remote.Outcome) string {
	unconfirmed, isUnconfirmed := errors.AsType[*remote.UnconfirmedError](outcome.Err)
	switch {
	case isUnconfirmed && unconfirmed.Published:
		return "sent as " + unconfirmed.ID
	case isUnconfirmed:
		return "perhaps sent; `chute get " + unconfirmed.ID + "` tells"
	case errors.Is(outcome.Err, remote.ErrRejected), outcome.Record.State == api.Rejected:
		return "sent, and rejected"
	case outcome.Err != nil:
		return "not sent"
	}
	return "sent as " + outcome.Record.ID
}

// printStarted prints and returns the ids of the jobs that were accepted, in order.
func (c *cli) printStarted(outcomes []remote.Outcome, output *format) ([]string, error) {
	var (
		ids     []string
		records []job.Record
		errs    []error
	)
	for _, outcome := range outcomes {
		record := outcome.Record
		if outcome.Err != nil {
			errs = append(errs, outcome.Err)
			continue
		}
		records = append(records, record)
		if record.State == api.Rejected {
			errs = append(errs, refused(errors.New(describeRejection(&record))))
			continue
		}
		ids = append(ids, record.ID)
		if !output.isJSON() {
			c.stdout.Printf("%s\n", record.ID)
		}
		c.printWarnings(&record)
	}
	if output.isJSON() {
		errs = append(errs, printJobs(c.stdout, records))
	}
	return ids, errors.Join(errs...)
}

func describeRejection(r *job.Record) string {
	return fmt.Sprintf("%s was rejected (%s):\n%s", r.ID, r.Reason, r.Message)
}

func (c *cli) printWarnings(r *job.Record) {
	for _, warning := range r.Warnings {
		c.warn("%s: %s", r.ID, warning)
	}
}

func inParallel(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	for i := range n {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait() // No function above fails.
}
