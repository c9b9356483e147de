package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// selection holds the flags that select jobs.
type selection struct {
	states, labels    []string
	queue, rule, pack string
	pipeline, step    string
	since, until      string
}

func addSelection(cmd *cobra.Command) *selection {
	s, flags := new(selection), cmd.Flags()
	flags.StringSliceVar(&s.states, "state", nil, "only jobs in one of these states")
	flags.StringArrayVarP(&s.labels, "label", "l", nil, "only jobs with this label, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&s.queue, "queue", "", "only jobs in this queue")
	flags.StringVar(&s.rule, "rule", "", "only jobs that this rule started")
	flags.StringVar(&s.pack, "pack", "", "only the jobs of the pack with this `ID`")
	flags.StringVar(&s.pipeline, "pipeline", "", "only the jobs of the pipeline with this `ID`")
	flags.StringVar(&s.step, "step", "", "only the jobs of pipelines' steps with this `name`")
	flags.StringVar(
		&s.since,
		"since",
		"",
		"only jobs that arrived since this `time`: today, 2h or 7d ago, 2026-03-01 or 2026-03-01T14:30",
	)
	flags.StringVar(&s.until, "until", "", "only jobs that arrived before this `time`, written as for --since")
	completeFlag(cmd, "state", api.States()...)
	return s
}

// refuseEmpty is for flags that narrow what a command does. An unset shell variable would silently lift them.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed && slices.Contains([]string{"", "[]"}, flag.Value.String()) {
			return misused(fmt.Errorf("--%s is empty; give it a value, or leave it out", name))
		}
	}
	return nil
}

func (s *selection) isEmpty() bool {
	return len(s.states)+len(s.labels) == 0 && s.queue+s.rule+s.pack+s.pipeline+s.step+s.since+s.until == ""
}

// isWholePipeline reports whether the flags select a pipeline's jobs, and all of them.
func (s *selection) isWholePipeline() bool {
	others := *s
	others.pipeline = ""
	return s.pipeline != "" && others.isEmpty()
}

// orIDs checks the arguments of a command that takes either ids or a selection.
func (s *selection) orIDs(cmd *cobra.Command, ids []string) error {
	if err := refuseEmpty(cmd, "state", "queue", "rule", "pack", "pipeline", "step", "since", "until"); err != nil {
		return err
	}
	if s.isEmpty() == (len(ids) == 0) {
		return errors.New("either name jobs, or select them with " +
			"--state, --label, --queue, --rule, --pack, --pipeline, --step, --since or --until")
	}
	return nil
}

func (s *selection) filter(ctx context.Context, chute *remote.Client) (store.Filter, error) {
	labels, labelsErr := pairs("--label", s.labels)
	states, statesErr := parseStates("--state", s.states, api.States())
	filter := store.Filter{States: states, Queue: s.queue, Rule: s.rule, Labels: labels, Step: s.step}
	var sinceErr, untilErr error
	if s.since != "" {
		filter.Since, sinceErr = display.ParseTime(s.since, time.Now())
	}
	filter.Until, untilErr = parseUntil(s.until, filter.Since)
	err := errors.Join(labelsErr, statesErr, inFlag("--since", sinceErr), inFlag("--until", untilErr))
	if err == nil && s.pipeline != "" {
		filter.Pipeline, err = s.resolvePipeline(ctx, chute)
	}
	if err == nil && s.pack != "" {
		filter.Pack, err = resolvePack(ctx, chute, s.pack)
	}
	return filter, err
}

func parseUntil(text string, since time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	until, err := display.ParseTime(text, time.Now())
	if err == nil && !until.After(since) {
		err = errors.New("must be later than --since")
	}
	return until, err
}

// resolvePipeline refuses a wrong id or step, which would otherwise pass for a selection of no jobs.
func (s *selection) resolvePipeline(ctx context.Context, chute *remote.Client) (string, error) {
	id, err := chute.Resolve(ctx, s.pipeline)
	if err != nil {
		return "", err
	}
	switch record, err := chute.Get(ctx, id); {
	case err != nil:
		return "", err
	case record.Pipeline != "":
		return "", inFlag("--pipeline", fmt.Errorf("%s is one of the jobs of the pipeline %s", id, record.Pipeline))
	case record.State == api.Rejected:
		return "", refused(errors.New(describeRejection(&record)))
	case !record.IsPipeline():
		return "", inFlag("--pipeline", fmt.Errorf("%s is not a pipeline", id))
	case s.step != "" && !slices.Contains(record.Spec.Pipeline.Steps, s.step):
		suggestion := document.Suggest(s.step, record.Spec.Pipeline.Steps)
		return "", inFlag("--step", fmt.Errorf("%s has no step %s; %s", id, document.Quote(s.step), suggestion))
	}
	return id, nil
}

// resolvePack refuses a wrong id, as resolvePipeline does.
func resolvePack(ctx context.Context, chute *remote.Client, text string) (string, error) {
	id, err := chute.Resolve(ctx, text)
	if err != nil {
		return "", err
	}
	record, err := chute.Get(ctx, id)
	if err == nil && !record.IsPack() {
		err = inFlag("--pack", fmt.Errorf("%s is not a pack", id))
	}
	return id, err
}

func endStates() []api.State {
	return slices.DeleteFunc(api.States(), func(state api.State) bool { return !state.Terminal() })
}

// parseStates reads the values of a flag that takes some of the allowed states, in any letter case.
func parseStates(flag string, names []string, allowed []api.State) ([]api.State, error) {
	states, err := display.ParseStates(names, allowed)
	return states, inFlag(flag, err)
}

// pairs reads the values of a flag that takes KEY=VALUE.
func pairs(flag string, values []string) (map[string]string, error) {
	all, err := display.ParsePairs(values)
	return all, inFlag(flag, err)
}

// inFlag makes a usage error of a fault in a flag's value, if there is one.
func inFlag(flag string, err error) error {
	if err == nil {
		return nil
	}
	return misused(fmt.Errorf("%s: %w", flag, err))
}
