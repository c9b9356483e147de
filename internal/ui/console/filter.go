package console

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/ui/display"
)

// selection is the part of an address that selects jobs. Its parameters are named as the flags of `chute list`.
type selection struct {
	// State names one tone, or states with commas between them.
	State                string
	Search, Queue, Rule  string
	Pipeline, Step, Pack string
	Since, Until         string
	// Labels are KEY=VALUE as labelText writes them, one for each key.
	Labels []string
}

// parameters returns the fields that hold one text, by their names in an address.
func (s *selection) parameters() map[string]*string {
	return map[string]*string{
		"state": &s.State, "search": &s.Search, "queue": &s.Queue, "rule": &s.Rule, "pipeline": &s.Pipeline,
		"step": &s.Step, "pack": &s.Pack, "since": &s.Since, "until": &s.Until,
	}
}

// readSelection drops stray spaces. Of several values the last holds, as on the command line.
func readSelection(query url.Values) selection {
	var s selection
	for name, field := range s.parameters() {
		for _, value := range trimmed(query[name]) {
			*field = value
		}
	}
	s.State = strings.Join(trimmed(strings.Split(strings.Join(query["state"], ","), ",")), ",")
	for _, label := range trimmed(query["label"]) {
		s = s.withLabel(label)
	}
	return s
}

// trimmed returns the texts that are not blank, without the spaces at their ends.
func trimmed(texts []string) (kept []string) {
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			kept = append(kept, strings.TrimSpace(text))
		}
	}
	return kept
}

// withLabel replaces any other value of the label's key.
func (s selection) withLabel(label string) selection {
	key, value, isPair := strings.Cut(label, "=")
	key = strings.TrimSpace(key) + "="
	if isPair {
		label = key + strings.TrimSpace(value)
	}
	s.Labels = slices.DeleteFunc(slices.Clone(s.Labels), func(other string) bool { return strings.HasPrefix(other, key) })
	s.Labels = append(s.Labels, label)
	return s
}

// labelText writes a label for an address. It quotes a value whose own spaces or quotes would otherwise be dropped.
func labelText(key, value string) string {
	if value != strings.TrimSpace(value) || strings.HasPrefix(value, `"`) {
		value = strconv.Quote(value)
	}
	return key + "=" + value
}

// labels reads what labelText wrote.
func (s selection) labels() (map[string]string, error) {
	labels, err := display.ParsePairs(s.Labels)
	for key, value := range labels {
		if unquoted, err := strconv.Unquote(value); err == nil && strings.HasPrefix(value, `"`) {
			labels[key] = unquoted
		}
	}
	return labels, err
}

func (s selection) query() url.Values {
	query := url.Values{"label": s.Labels}
	for name, field := range s.parameters() {
		query.Set(name, *field)
	}
	return query
}

// IsEmpty reports whether every job is selected.
func (s selection) IsEmpty() bool { return listURL("/", s.query()) == "/" }

// With returns the address of the list with one parameter replaced.
func (s selection) With(name, value string) string {
	query := s.query()
	query.Set(name, value)
	return listURL("/", query)
}

// WithLabel returns the address of the list with one more label.
func (s selection) WithLabel(key, value string) string {
	return listURL("/", s.withLabel(labelText(key, value)).query())
}

// ActivityURL returns the address of the selection's chart.
func (s selection) ActivityURL() string { return listURL("/activity", s.query()) }

func listURL(path string, query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func (s selection) filter() (store.Filter, error) {
	filter := store.Filter{Search: s.Search, Queue: s.Queue, Rule: s.Rule, Pipeline: s.Pipeline, Step: s.Step, Pack: s.Pack}
	var err error
	if filter.States, err = s.states(); err != nil {
		return store.Filter{}, badRequest{err}
	}
	if filter.Labels, err = s.labels(); err != nil {
		return store.Filter{}, badRequest{fmt.Errorf("the label %w", err)}
	}
	if filter.Since, filter.Until, err = s.period(time.Now()); err != nil {
		return store.Filter{}, badRequest{err}
	}
	return filter, nil
}

// states reads a tone by itself as its tab. In a list, a name means what it does to --state.
func (s selection) states() ([]api.State, error) {
	if states := display.Tone(s.State).States(); states != nil || s.State == "" {
		return states, nil
	}
	var all []api.State
	for name := range strings.SplitSeq(s.State, ",") {
		states, err := display.ParseStates([]string{name}, api.States())
		if err != nil {
			states = display.Tone(strings.ToLower(name)).States()
		}
		if states == nil {
			return nil, fmt.Errorf("the state %q is none of %v, and none of %v", name, display.Tones(), api.States())
		}
		all = append(all, states...)
	}
	return all, nil
}

func (s selection) period(now time.Time) (since, until time.Time, err error) {
	if s.Since != "" {
		since, err = display.ParseTime(s.Since, now)
	}
	if s.Until != "" && err == nil {
		until, err = display.ParseTime(s.Until, now)
	}
	if err == nil && !until.IsZero() && !since.Before(until) {
		err = fmt.Errorf("the time range ends at %s, which is not after its start", display.Clock(until))
	}
	return since, until, err
}
