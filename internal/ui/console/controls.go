package console

import (
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/display"
)

// periodLink is a time range that one click chooses.
type periodLink struct {
	Title, Since, URL string
	IsCurrent         bool
}

// Periods returns the usual time ranges.
func (s selection) Periods() []periodLink {
	links := []periodLink{
		{Title: "Any time"}, {Title: "Today", Since: "today"}, {Title: "24 hours", Since: "24h"}, {Title: "7 days", Since: "7d"},
	}
	open := s
	open.Until = ""
	for i, link := range links {
		links[i].URL, links[i].IsCurrent = open.With("since", link.Since), s.Since == link.Since && s.Until == ""
	}
	return links
}

// condition is a part of the selection that the form carries unseen.
type condition struct {
	Name, Value string
	// Chip shows the condition, unless a tab does. Without is the address that drops it.
	Chip, Without string
}

// Conditions returns those that have no field of the form to show them.
func (s selection) Conditions() (all []condition) {
	hasTab := map[string]bool{
		"state": display.Tone(s.State).States() != nil,
		"since": slices.ContainsFunc(s.Periods(), func(link periodLink) bool { return link.IsCurrent }),
	}
	for _, name := range []string{"state", "since", "until", "pipeline", "step", "pack"} {
		switch value := *s.parameters()[name]; {
		case value == "":
		case hasTab[name]:
			all = append(all, condition{Name: name, Value: value})
		default:
			all = append(all, condition{name, value, name + " " + value, s.With(name, "")})
		}
	}
	for i, label := range s.Labels {
		others := s
		others.Labels = slices.Delete(slices.Clone(s.Labels), i, i+1)
		all = append(all, condition{"label", label, label, listURL("/", others.query())})
	}
	return all
}

// TabStates returns the states of the chosen tab, if it has several.
func (s selection) TabStates() []api.State {
	if states := display.Tone(s.State).States(); len(states) > 1 {
		return states
	}
	return nil
}

// StateFlag returns the flag that makes `chute list` agree with the chosen tab.
func (s selection) StateFlag() string {
	var names []string
	for _, state := range s.TabStates() {
		names = append(names, strings.ToLower(string(state)))
	}
	return "--state " + strings.Join(names, ",")
}
