package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/ui/display"
)

// selection holds the flags that select jobs.
type selection struct {
	states, labels    []string
	queue, rule, pack string
}

func addSelection(cmd *cobra.Command) *selection {
	s, flags := new(selection), cmd.Flags()
	flags.StringSliceVar(&s.states, "state", nil, "only jobs in one of these states")
	flags.StringArrayVarP(&s.labels, "label", "l", nil, "only jobs with this label, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&s.queue, "queue", "", "only jobs in this queue")
	flags.StringVar(&s.rule, "rule", "", "only jobs that this rule started")
	flags.StringVar(&s.pack, "pack", "", "only the jobs of the pack with this `ID`")
	completeFlag(cmd, "state", api.States()...)
	return s
}

func (s *selection) isEmpty() bool {
	return len(s.states)+len(s.labels) == 0 && s.queue+s.rule+s.pack == ""
}

// orIDs checks the arguments of a command that takes either ids or a selection.
func (s *selection) orIDs(_ *cobra.Command, ids []string) error {
	if s.isEmpty() == (len(ids) == 0) {
		return errors.New("either name jobs, or select them with --state, --label, --queue or --rule")
	}
	return nil
}

func (s *selection) filter() (store.Filter, error) {
	labels, labelsErr := pairs("--label", s.labels)
	states, statesErr := parseStates("--state", s.states, api.States())
	filter := store.Filter{States: states, Queue: s.queue, Rule: s.rule, Labels: labels, Pack: s.pack}
	return filter, errors.Join(labelsErr, statesErr)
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
