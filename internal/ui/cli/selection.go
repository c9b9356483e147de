package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
)

// selection holds the flags that select jobs.
type selection struct {
	states, labels []string
	queue, rule    string
}

func addSelection(cmd *cobra.Command) *selection {
	s, flags := new(selection), cmd.Flags()
	flags.StringSliceVar(&s.states, "state", nil, "only jobs in one of these states")
	flags.StringArrayVarP(&s.labels, "label", "l", nil, "only jobs with this label, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&s.queue, "queue", "", "only jobs in this queue")
	flags.StringVar(&s.rule, "rule", "", "only jobs that this rule started")
	completeFlag(cmd, "state", api.States()...)
	return s
}

func (s *selection) isEmpty() bool {
	return len(s.states)+len(s.labels) == 0 && s.queue+s.rule == ""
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
	filter := store.Filter{States: states, Queue: s.queue, Rule: s.rule, Labels: labels}
	return filter, errors.Join(labelsErr, statesErr)
}

func endStates() []api.State {
	return slices.DeleteFunc(api.States(), func(state api.State) bool { return !state.Terminal() })
}

// parseStates reads the values of a flag that takes some of the allowed states, in any letter case.
func parseStates(flag string, names []string, allowed []api.State) ([]api.State, error) {
	var states []api.State
	for _, name := range names {
		i := slices.IndexFunc(allowed, func(state api.State) bool { return strings.EqualFold(string(state), name) })
		if i < 0 {
			return nil, misused(fmt.Errorf("%s: %q is not one of %v", flag, name, allowed))
		}
		states = append(states, allowed[i])
	}
	return states, nil
}

// pairs reads the values of a flag that takes KEY=VALUE.
func pairs(flag string, values []string) (map[string]string, error) {
	all := map[string]string{}
	for _, pair := range values {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, misused(fmt.Errorf("%s: %q is not of the form KEY=VALUE", flag, pair))
		}
		all[key] = value
	}
	return all, nil
}
