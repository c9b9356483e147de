package request

import (
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Kind is what one of a request's values is to its job.
type Kind int

// The kinds.
const (
	// Text is data, whatever it holds.
	Text Kind = iota
	// Input and Output are paths.
	Input
	Output
	// Code decides what runs: an image, a program, a script, or what an interpreter is told to run.
	Code
	// Plain is text of a pipeline that no item fills in: its name, and the values of `each`.
	Plain
	// Sheet and Glob say where a pipeline's items are.
	Sheet
	Glob
)

// IsPath reports whether the value is an input or an output.
func (k Kind) IsPath() bool { return k == Input || k == Output }

// Rewrite returns a copy in which each free-form value is replaced by what edit makes of it.
// The other fields are copied as they are.
func (r Request) Rewrite(edit func(kind Kind, at document.Position, text string) string) Request {
	e := editor(edit)
	nameKind := Text
	if r.IsPipeline() {
		nameKind = Plain
		r.Each, r.Steps = e.each(r.Each, r.At.Field("each")), e.steps(r)
	}
	r.Name = e(nameKind, r.At.Field("name"), r.Name)
	r.Labels = e.values(Text, r.At.Field("labels"), r.Labels)
	r.Image = e(Code, r.At.Field("image"), r.Image)
	r.Script = e(Code, r.At.Field("script"), r.Script)
	r.Command, r.Args = e.commandLine(r.Command, r.Args, r.Command, r.At)
	r.Env = e.values(Text, r.At.Field("env"), r.Env)
	r.Inputs = e.values(Input, r.At.Field("inputs"), r.Inputs)
	r.Outputs = e.values(Output, r.At.Field("outputs"), r.Outputs)
	r.Roles = maps.Clone(r.Roles)
	for _, name := range slices.Sorted(maps.Keys(r.Roles)) {
		r.Roles[name] = e.role(r.Roles[name], r.Role(name).Command, r.At.Field("roles").Field(name))
	}
	if r.Array != nil {
		r.Array = new(e.array(*r.Array, r.At.Field("array")))
		r.Rows = e.array(api.Array{Tasks: r.Rows}, r.At.Field("array")).Tasks
	}
	return r
}

type editor func(kind Kind, at document.Position, text string) string

func (e editor) each(original *api.Each, at document.Position) *api.Each {
	if original == nil {
		return nil
	}
	each := *original
	if each.Rows != "" {
		each.Rows = e(Sheet, at.Field("rows"), each.Rows)
	}
	if each.Files != "" {
		each.Files = e(Glob, at.Field("files"), each.Files)
	}
	each.Values = slices.Clone(each.Values)
	for i, value := range each.Values {
		each.Values[i] = e(Plain, at.Field("values").Index(i), value)
	}
	return &each
}

// steps edits each step as it was written. Only Request.Templates shows what is code once a step has inherited.
func (e editor) steps(pipeline Request) map[string]api.Step {
	steps := maps.Clone(pipeline.Steps)
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		step := steps[name]
		own := Request{Request: step.Request, At: pipeline.At.Field("steps").Field(name)}
		inheritsCommand := len(step.Command) == 0 && step.Script == ""
		if inheritsCommand {
			own.Command = pipeline.Command // It decides which of the step's args are code.
		}
		step.Request = own.Rewrite(e).Request
		if inheritsCommand {
			step.Command = nil
		}
		steps[name] = step
	}
	return steps
}

func (e editor) array(array api.Array, at document.Position) api.Array {
	array.Tasks = slices.Clone(array.Tasks)
	for i, task := range array.Tasks {
		array.Tasks[i] = e.task(task, at.Field("tasks").Index(i))
	}
	return array
}

func (e editor) task(task api.Task, at document.Position) api.Task {
	task.Env = e.values(Text, at.Field("env"), task.Env)
	task.Inputs = e.values(Input, at.Field("inputs"), task.Inputs)
	task.Outputs = e.values(Output, at.Field("outputs"), task.Outputs)
	task.Labels = e.values(Text, at.Field("labels"), task.Labels)
	return task
}

// role takes the command that the role runs, which may be the job's.
func (e editor) role(role api.Role, runs []string, at document.Position) api.Role {
	role.Image = e(Code, at.Field("image"), role.Image)
	role.Script = e(Code, at.Field("script"), role.Script)
	role.Env = e.values(Text, at.Field("env"), role.Env)
	role.Command, role.Args = e.commandLine(role.Command, role.Args, runs, at)
	return role
}

func (e editor) values(kind Kind, at document.Position, values map[string]string) map[string]string {
	values = maps.Clone(values)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		values[key] = e(kind, at.Field(key), values[key])
	}
	return values
}

// commandLine edits a command and its args. runs is the command that the args follow: this one, or the one that it inherits.
func (e editor) commandLine(command, args, runs []string, at document.Position) (newCommand, newArgs []string) {
	kinds := wordKinds(runs, args)
	newCommand, newArgs = slices.Clone(command), slices.Clone(args)
	for i, word := range command {
		newCommand[i] = e(kinds[i], at.Field("command").Index(i), word)
	}
	for i, word := range args {
		newArgs[i] = e(kinds[len(runs)+i], at.Field("args").Index(i), word)
	}
	return newCommand, newArgs
}
