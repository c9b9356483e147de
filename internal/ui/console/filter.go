package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
)

// selection is the part of an address that selects jobs.
type selection struct {
	// State names a tone or one state.
	State       string
	Queue, Rule string
	// Labels are KEY=VALUE.
	Labels []string
}

func readSelection(query url.Values) selection {
	labels := slices.DeleteFunc(slices.Clone(query["label"]), func(label string) bool { return label == "" })
	return selection{State: query.Get("state"), Queue: query.Get("queue"), Rule: query.Get("rule"), Labels: labels}
}

func (s selection) query() url.Values {
	return url.Values{"state": {s.State}, "queue": {s.Queue}, "rule": {s.Rule}, "label": s.Labels}
}

// IsEmpty reports whether every job is selected.
func (s selection) IsEmpty() bool { return s.State+s.Queue+s.Rule == "" && len(s.Labels) == 0 }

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
	filter := store.Filter{Queue: s.Queue, Rule: s.Rule, Labels: map[string]string{}}
	for _, state := range api.States() {
		if s.State == string(state) || s.State == string(toneOf(state)) {
			filter.States = append(filter.States, state)
		}
	}
	if s.State != "" && filter.States == nil {
		return filter, badRequest{fmt.Errorf("the state %q is none of %v, and none of %v", s.State, tones(), api.States())}
	}
	for _, label := range s.Labels {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			return filter, badRequest{fmt.Errorf("the label %q is not of the form KEY=VALUE", label)}
		}
		filter.Labels[key] = value
	}
	return filter, nil
}
