package request

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	// MaxInputs is the most inputs that a request may have.
	MaxInputs = 64
	// MaxOutputs is the most outputs that a request may have.
	MaxOutputs = 32
	// VariablePattern is the form of a variable's name.
	VariablePattern = `^[A-Za-z_][A-Za-z0-9_]{0,127}$`
	// ReservedPattern matches the variables that Chute and the backends set.
	ReservedPattern = `^(CHUTE_|BATCH_(TASK|NODE|JOB|HOSTS|MAIN|AGENT)_|JOB_COMPLETION_INDEX$)`
)

var (
	variableForm = LazyPattern(VariablePattern)
	reservedForm = regexp.MustCompile(ReservedPattern)
)

// variables gives, for each variable, the field that sets it.
type variables struct {
	own map[string]string
	// shared are the job's, when own are a task's or a role's.
	shared    map[string]string
	checkPath func(Kind, string) error
}

// checkTask checks a task's or a role's variables against each other and the job's.
func (set variables) checkTask(task api.Task, at document.Position, errs *document.Errors) {
	variables{own: map[string]string{}, shared: set.own, checkPath: set.checkPath}.addTask(task, at, errs)
}

func (r Request) validateVariables(errs *document.Errors) variables {
	set := variables{own: map[string]string{}, checkPath: r.checkPath}
	set.addTask(api.Task{Env: r.Env, Inputs: r.Inputs, Outputs: r.Outputs}, r.At, errs)
	set.add("secrets", r.Secrets, r.At, errs, func(_, secret string) error {
		if secret == "" {
			return errors.New("must name a secret of the configuration")
		}
		return nil
	})
	return set
}

func (set variables) addTask(task api.Task, at document.Position, errs *document.Errors) {
	if len(task.Inputs) > MaxInputs {
		errs.Add(at.Field("inputs"), "has %d entries; the limit is %d, so name a folder instead", len(task.Inputs), MaxInputs)
	}
	if len(task.Outputs) > MaxOutputs {
		errs.Add(at.Field("outputs"), "has %d entries; the limit is %d, so name a folder instead", len(task.Outputs), MaxOutputs)
	}
	// A task's value travels as one argument, behind its index and name.
	const roomForIndex = 16
	checkValue := func(name, value string) error { return checkArgument(value, maxArgument-len(name)-roomForIndex) }
	set.add("env", task.Env, at, errs, checkValue)
	set.add("inputs", task.Inputs, at, errs, func(_, path string) error { return set.checkPath(Input, path) })
	set.add("outputs", task.Outputs, at, errs, func(_, path string) error { return set.checkPath(Output, path) })
}

// add checks one field's variables. A task or a role may set again what the same field of the job sets.
func (set variables) add(
	field string, values map[string]string, at document.Position, errs *document.Errors,
	check func(name, value string) error,
) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		at := at.Field(field).Field(name)
		errs.Check(at, CheckVariable(name))
		if other := cmp.Or(set.own[name], set.shared[name]); other != "" && other != field {
			errs.Add(at, "is also set in `%s`; rename one of the two", other)
		}
		set.own[name] = field
		errs.Check(at, check(name, values[name]))
	}
}

// CheckVariable refuses a name that a request cannot give to a variable.
func CheckVariable(name string) error {
	switch {
	case !variableForm().MatchString(name):
		return errors.New("is not a variable name: up to 128 letters, digits and underscores, not starting with a digit")
	case reservedForm.MatchString(name):
		return errors.New("is reserved for the variables that Chute and its backends set; choose another name")
	}
	return nil
}

// LazyPattern is for a pattern with a long counted repeat, which is slow enough to compile that a cold start shows it.
func LazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
