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

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	// mostToNarrate is the most jobs of which a wait reports every change.
	mostToNarrate = 5
	mostToName    = 20
	shownLogLines = 10
)

func (c *cli) wait() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [ID...]",
		Short: "Wait until jobs have ended",
		Long: "Waits until every job has ended, and exits with 0 only if all succeeded. The flags select among\n" +
			"the jobs that exist when it starts; of one that was run again, it follows the latest retry.\n\n" +
			"Of a pipeline it shows how many jobs of each step have succeeded, as that changes. With --pipeline it\n" +
			"waits for the selected jobs, including those that are still to be made.",
		Example: "  chute wait align-3f9a --timeout 2h\n  chute wait $(chute submit *.job.yaml)\n" +
			"  chute wait -l run=42",
		ValidArgsFunction: c.completeIDs,
	}
	output, timeout, selected := addFormat(cmd), addTimeout(cmd), addSelection(cmd)
	cmd.Args = selected.orIDs
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		ctx, cancel := withTimeout(ctx, *timeout)
		defer cancel()
		ids, err := c.toWaitFor(ctx, chute, args, selected)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if len(ids) == 0 {
			c.stderr.Printf("No job matches.\n")
		}
		records, err := c.await(ctx, chute, ids)
		if output.isJSON() && records != nil {
			printErr := printJobs(c.stdout, records)
			return errors.Join(err, printErr)
		}
		return err
	})
	return cmd
}

func (c *cli) toWaitFor(ctx context.Context, chute *remote.Client, args []string, selected *selection) ([]string, error) {
	if len(args) > 0 {
		ids := make([]string, len(args))
		for i, text := range args {
			id, err := c.resolveToRead(ctx, chute, text)
			if err != nil {
				return nil, err
			}
			ids[i] = id
		}
		return ids, nil
	}
	filter, err := selected.filter(ctx, chute)
	if err != nil {
		return nil, err
	}
	ids, err := chute.LatestOf(ctx, filter)
	// Jobs may well have left a state, but a mistyped label must not pass for success.
	if err == nil && len(ids) == 0 && len(filter.States) == 0 {
		return nil, refused(errors.New("no job matches, so there is none to wait for"))
	}
	return ids, err
}

func addTimeout(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("timeout", 0, "stop waiting after this long, such as 90s or 2h, or never for 0; the jobs go on")
}

// waitFlags are those of a command that starts jobs.
type waitFlags struct {
	asked   *bool
	timeout *time.Duration
}

func addWait(cmd *cobra.Command) waitFlags {
	return waitFlags{
		cmd.Flags().Bool("wait", false, "wait until the jobs have ended, and fail unless all succeed"),
		addTimeout(cmd),
	}
}

func (w waitFlags) ifAsked(ctx context.Context, c *cli, chute *remote.Client, ids []string) error {
	if !*w.asked || len(ids) == 0 {
		return nil
	}
	ctx, cancel := withTimeout(ctx, *w.timeout)
	defer cancel()
	_, err := c.await(ctx, chute, ids)
	return err
}

// withTimeout sets no limit for 0.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	timedOut := exitError{fmt.Errorf("not every job has ended after %s; they go on", timeout), exitTimeout}
	return context.WithTimeoutCause(ctx, timeout, timedOut)
}

// await reports progress on standard error. It returns the records if all jobs
// have ended, and an error unless all succeeded.
func (c *cli) await(ctx context.Context, chute *remote.Client, ids []string) ([]job.Record, error) {
	changed, progressed := c.narrate(), c.printProgress
	if n := len(slices.Compact(slices.Sorted(slices.Values(ids)))); n > mostToNarrate {
		bar := c.progress(n, "")
		defer bar.finish()
		changed, progressed = c.tally(n, bar), nil
	}
	records, err := chute.Follow(ctx, ids, changed, progressed)
	if err != nil {
		return nil, err
	}
	return records, failuresOf(records)
}

// narrate prints each change of each job.
func (c *cli) narrate() func(job.Record) {
	printed := map[string]int{}
	return func(record job.Record) {
		// The history has the states that passed between two reads.
		for _, step := range record.History[min(printed[record.ID], len(record.History)-1):] {
			c.printTransition(&record, step)
		}
		printed[record.ID] = len(record.History)
	}
}

func (c *cli) printTransition(r *job.Record, step api.Transition) {
	when := c.stderr.paint(grey, step.Time.Local().Format(time.TimeOnly))
	c.stderr.Printf("%s  %s  %s: %s\n", when, r.ID, c.stderr.state(step.State), titled(r, cell(step.Message)))
}

// tally counts many jobs by state, and prints only those that end badly. Without
// a terminal for the bar, it prints a line as each tenth of them has ended.
func (c *cli) tally(total int, bar progress) func(job.Record) {
	states, counts, ended := map[string]api.State{}, map[api.State]int{}, 0
	return func(record job.Record) {
		counts[states[record.ID]]--
		counts[record.State]++
		states[record.ID] = record.State
		var parts []string
		for _, state := range api.States() {
			if counts[state] > 0 {
				parts = append(parts, fmt.Sprint(counts[state], " ", strings.ToLower(string(state))))
			}
		}
		bar.describe(strings.Join(parts, ", "))
		if !record.State.Terminal() {
			return
		}
		if record.State != api.Succeeded {
			bar.clear()
			c.printTransition(&record, record.History[len(record.History)-1])
		}
		bar.add(1)
		ended++
		if !c.stderr.terminal && ended*10/total > (ended-1)*10/total {
			c.stderr.Printf("%d of %d jobs have ended: %s\n", ended, total, strings.Join(parts, ", "))
		}
	}
}

// failuresOf returns an error that names the jobs that did not succeed, or nil if all did.
func failuresOf(records []job.Record) error {
	var failures, pipelines []string
	for _, r := range records {
		if r.State != api.Succeeded {
			state := strings.ToLower(string(r.State))
			failures = append(failures, fmt.Sprintf("%s %s (%s): %s", r.ID, state, r.Reason, titled(&r, r.Message)))
			pipelines = append(pipelines, r.Pipeline)
		}
	}
	pipelines = slices.Compact(pipelines)
	summary := fmt.Sprintf("%d of %d jobs did not succeed", len(failures), len(records))
	switch {
	case len(failures) == 0:
		return nil
	case len(failures) > mostToName && len(pipelines) == 1 && pipelines[0] != "":
		return refused(fmt.Errorf("%s; `chute get %s` names the causes in their pipeline", summary, pipelines[0]))
	case len(failures) > mostToName:
		return refused(fmt.Errorf("%s; `chute list --state failed,cancelled,rejected` lists them", summary))
	case len(records) > 1:
		return refused(fmt.Errorf("%s:\n%s", summary, strings.Join(failures, "\n")))
	case records[0].IsPipeline():
		return refused(fmt.Errorf("%s\n%s\n%s", failures[0], display.StepsLine(&records[0]), pipelineAdvice(&records[0])))
	case records[0].LogTail != "" && records[0].State == api.Failed:
		return refused(fmt.Errorf("%s\nThe end of its log:\n%s", failures[0], lastLines(records[0].LogTail)))
	default:
		return refused(errors.New(failures[0]))
	}
}

func lastLines(log string) string {
	lines := strings.Split(strings.TrimSuffix(log, "\n"), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-shownLogLines):], "\n  ")
}
