package request

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// axis is one variable of a grid.
type axis struct {
	name   string
	values []string
}

// ParseGrid returns a task for each combination of the values of some variables, each given as NAME=A,B.
// The last variable changes fastest.
func ParseGrid(texts []string) ([]api.Task, error) {
	var axes []axis
	count, meanSize := 1, 0
	for _, text := range texts {
		next, err := parseAxis(text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", document.Quote(text), err)
		}
		if slices.ContainsFunc(axes, func(a axis) bool { return a.name == next.name }) {
			return nil, fmt.Errorf("%s is given twice; list all its values at once", next.name)
		}
		axes = append(axes, next)
		count *= len(next.values)
		meanSize += len(next.name) + len(strings.Join(next.values, ""))/len(next.values)
		if count > MaxTasks {
			return nil, fmt.Errorf("%s brings it to %d combinations; the limit is %d", next.name, count, MaxTasks)
		}
	}
	if count*meanSize > MaxTableSize {
		return nil, fmt.Errorf("its %d combinations take more than the limit of %d MiB", count, MaxTableSize>>20)
	}
	tasks := make([]api.Task, count)
	for i := range tasks {
		tasks[i].Env = make(map[string]string, len(axes))
		rest := i
		for _, a := range slices.Backward(axes) {
			tasks[i].Env[a.name] = a.values[rest%len(a.values)]
			rest /= len(a.values)
		}
	}
	return tasks, nil
}

// parseAxis reads the values as one line of CSV, so quotes keep a comma or an empty value.
func parseAxis(text string) (axis, error) {
	name, list, _ := strings.Cut(text, "=")
	switch {
	case strings.TrimSpace(list) == "":
		return axis{}, errors.New("has no values; write it as NAME=A,B")
	case !utf8.ValidString(list) || strings.ContainsAny(list, "\r\n"):
		return axis{}, errors.New("must be one line of UTF-8 text, with commas between the values")
	}
	if err := CheckVariable(name); err != nil {
		return axis{}, fmt.Errorf("starts with a name that %w", err)
	}
	reader := csv.NewReader(strings.NewReader(list))
	reader.TrimLeadingSpace = true
	values, err := reader.Read()
	if err != nil {
		return axis{}, errors.New(`has a stray quote; put a value with quotes in double quotes, and write each of its own as ""`)
	}
	listed := map[string]bool{}
	for i, value := range values {
		_, column := reader.FieldPos(i)
		switch isQuoted := strings.HasPrefix(list[column-1:], `"`); {
		case value == "" && !isQuoted:
			return axis{}, errors.New(`has an empty value; remove the extra comma, or write "" for one`)
		case listed[value]:
			return axis{}, fmt.Errorf("has the value %s twice", document.Quote(value))
		}
		listed[value] = true
	}
	return axis{name, values}, nil
}
