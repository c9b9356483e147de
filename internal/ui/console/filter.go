package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/ui/display"
)

// selection is the part of an address that selects jobs.
type selection struct {
	// State names a tone or one state.
	State          string
	Queue, Rule    string
	Pipeline, Step string
	// Labels are KEY=VALUE.
	Labels []string
}

func readSelection(query url.Values) selection {
	labels := slices.DeleteFunc(slices.Clone(query["label"]), func(label string) bool { return label == "" })
	return selection{
		State: query.Get("state"), Queue: query.Get("queue"), Rule: query.Get("rule"),
		Pipeline: query.Get("pipeline"), Step: query.Get("step"), Labels: labels,
	}
}

func (s selection) query() url.Values {
	return url.Values{
		"state": {s.State}, "queue": {s.Queue}, "rule": {s.Rule}, "pipeline": {s.Pipeline}, "step": {s.Step}, "label": s.Labels,
	}
}

// IsEmpty reports whether every job is selected.
func (s selection) IsEmpty() bool {
	return s.State+s.Queue+s.Rule+s.Pipeline+s.Step == "" && len(s.Labels) == 0
}

// With returns the address of the list with one parameter replaced.
func (s selection) With(name, value string) string {
	query := s.query()
	query.Set(name, value)
	return listURL("/", query)
}

// WithoutLabel returns the address of the list with one label dropped.
func (s selection) WithoutLabel(label string) string {
	s.Labels = slices.DeleteFunc(slices.Clone(s.Labels), func(other string) bool { return other == label })
	return listURL("/", s.query())
}

// ActivityURL leaves the state out, since the chart compares states.
func (s selection) ActivityURL() string {
	s.State = ""
	return listURL("/activity", s.query())
}

func listURL(path string, query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func (s selection) filter() (store.Filter, error) {
	states, err := s.states()
	if err != nil {
		return store.Filter{}, badRequest{err}
	}
	labels, err := display.ParsePairs(s.Labels)
	if err != nil {
		return store.Filter{}, badRequest{fmt.Errorf("the label %w", err)}
	}
	return store.Filter{States: states, Queue: s.Queue, Rule: s.Rule, Pipeline: s.Pipeline, Step: s.Step, Labels: labels}, nil
}

func (s selection) states() ([]api.State, error) {
	if s.State == "" {
		return nil, nil
	}
	if states := display.Tone(s.State).States(); states != nil {
		return states, nil
	}
	states, err := display.ParseStates([]string{s.State}, api.States())
	if err != nil {
		return nil, fmt.Errorf("the state %q is none of %v, and none of %v", s.State, display.Tones(), api.States())
	}
	return states, nil
}
