package request

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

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
)

// IsPath reports whether the value is an input or an output.
func (k Kind) IsPath() bool { return k == Input || k == Output }

// Rewrite returns a copy in which each free-form value is replaced by what edit makes of it.
func (r Request) Rewrite(edit func(kind Kind, at document.Position, text string) string) Request {
	e := editor(edit)
	r.Name, r.Labels = e(Text, r.At.Field("name"), r.Name), e.values(Text, r.At.Field("labels"), r.Labels)
	top := e.role(api.Role{Image: r.Image, Command: r.Command, Args: r.Args, Script: r.Script}, r.Command, r.At)
	r.Image, r.Command, r.Args, r.Script = top.Image, top.Command, top.Args, top.Script
	shared := e.task(api.Task{Env: r.Env, Inputs: r.Inputs, Outputs: r.Outputs}, r.At)
	r.Env, r.Inputs, r.Outputs = shared.Env, shared.Inputs, shared.Outputs
	r.Roles = maps.Clone(r.Roles)
	for _, name := range slices.Sorted(maps.Keys(r.Roles)) {
		r.Roles[name] = e.role(r.Roles[name], r.Role(name).Command, r.At.Field("roles").Field(name))
	}
	if r.Array != nil {
		r.Array = &api.Array{Count: r.Array.Count, Parallelism: r.Array.Parallelism, Tasks: slices.Clone(r.Array.Tasks)}
		for i, task := range r.Array.Tasks {
			r.Array.Tasks[i] = e.task(task, r.At.Field("array").Field("tasks").Index(i))
		}
	}
	return r
}

type editor func(kind Kind, at document.Position, text string) string

func (e editor) task(task api.Task, at document.Position) api.Task {
	return api.Task{
		Env:     e.values(Text, at.Field("env"), task.Env),
		Inputs:  e.values(Input, at.Field("inputs"), task.Inputs),
		Outputs: e.values(Output, at.Field("outputs"), task.Outputs),
		Labels:  e.values(Text, at.Field("labels"), task.Labels),
	}
}

func (e editor) values(kind Kind, at document.Position, values map[string]string) map[string]string {
	values = maps.Clone(values)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		values[key] = e(kind, at.Field(key), values[key])
	}
	return values
}

// role takes the command that the role's args follow, which may be the job's.
func (e editor) role(role api.Role, command []string, at document.Position) api.Role {
	kinds := wordKinds(command, role.Args)
	role.Image, role.Script = e(Code, at.Field("image"), role.Image), e(Code, at.Field("script"), role.Script)
	role.Command, role.Args, role.Env = slices.Clone(
		role.Command,
	), slices.Clone(
		role.Args,
	), e.values(
		Text,
		at.Field("env"),
		role.Env,
	)
	for i, word := range role.Command {
		role.Command[i] = e(kinds[i], at.Field("command").Index(i), word)
	}
	for i, word := range role.Args {
		role.Args[i] = e(kinds[len(command)+i], at.Field("args").Index(i), word)
	}
	return role
}

var (
	interpreter = regexp.MustCompile(`^((ba|da|a|z|k|c|tc|fi)?sh|python[\d.]*|perl|ruby|node|Rscript|g?awk)$`)
	codeOption  = regexp.MustCompile(`^(-[a-zA-Z]*[ce]|--eval|--command)$`)
)

// wordKinds finds the code in a command line: its program, and what an interpreter
// gets first or after -c or -e. Without a command, the image's own may be a shell.
func wordKinds(command, args []string) []Kind {
	words := slices.Concat(command, args)
	kinds := make([]Kind, len(words))
	interpreted, codeIsNext := len(command) == 0, len(command) > 0
	for i, word := range words {
		switch isOption := strings.HasPrefix(word, "-"); {
		case interpreter.MatchString(path.Base(word)) && !strings.Contains(word, "{{"):
			interpreted, codeIsNext = true, true
		case interpreted && codeOption.MatchString(word):
			codeIsNext = true
		case codeIsNext:
			kinds[i], codeIsNext = Code, isOption
		}
	}
	return kinds
}
