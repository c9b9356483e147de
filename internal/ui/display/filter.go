package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
)

// ParseStates reads the names of some of the allowed states, in any letter case.
func ParseStates[Name ~string](names []Name, allowed []api.State) ([]api.State, error) {
	var states []api.State
	for _, name := range names {
		i := slices.IndexFunc(allowed, func(state api.State) bool { return strings.EqualFold(string(state), string(name)) })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %v", name, allowed)
		}
		states = append(states, allowed[i])
	}
	return states, nil
}

// ParsePairs reads texts of the form KEY=VALUE, such as labels.
func ParsePairs(texts []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, text := range texts {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return nil, fmt.Errorf("%q is not of the form KEY=VALUE", text)
		}
		pairs[key] = value
	}
	return pairs, nil
}
