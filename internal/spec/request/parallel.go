package request

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// The limits of arrays and roles. The first three are Batch's.
const (
	MaxTasks       = 100_000
	MaxParallelism = 5000
	MaxReplicas    = 1000
	MaxRoles       = 8
	// RolePattern is the form of a role's name.
	RolePattern = `^[a-z](?:[a-z0-9-]{0,18}[a-z0-9])?$`
)

var roleForm = regexp.MustCompile(RolePattern)

// Role returns a role with all that it leaves out taken from the job.
func (r Request) Role(name string) api.Role {
	role := r.Roles[name]
	role.Replicas = cmp.Or(role.Replicas, new(1))
	role.Image, role.Resources = cmp.Or(role.Image, r.Image), cmp.Or(role.Resources, &r.Resources)
	if role.Script == "" && len(role.Command) == 0 {
		role.Script, role.Command = r.Script, r.Command
	}
	if role.Script == "" && len(role.Args) == 0 {
		role.Args = r.Args
	}
	role.Env = map[string]string{}
	maps.Copy(role.Env, r.Env)
	maps.Copy(role.Env, r.Roles[name].Env)
	return role
}

const needsCommandForPrologue = "needs `command` or `script`, since a prologue sets each container's variables before it runs them"

func (r Request) validateArray(shared variables, errs *document.Errors) {
	array, at := r.Array, r.At.Field("array")
	if array == nil {
		return
	}
	switch count := array.Count + len(array.Tasks); {
	case len(r.Roles) > 0:
		errs.Add(at, "cannot be used with `roles`; keep one or the other")
	case r.Script == "" && len(r.Command) == 0:
		errs.Add(at, needsCommandForPrologue)
	case array.Count != 0 && len(array.Tasks) > 0:
		errs.Add(at.Field("count"), "cannot be used with `tasks`, which are counted for you")
	case count < 1 || count > MaxTasks:
		errs.Add(at.Field("count"), "must be from 1 to %d, unless `tasks` lists them", MaxTasks)
	}
	CheckRange(array.Parallelism, 0, MaxParallelism, at.Field("parallelism"), errs)
	r.validateTable(errs)
	tasksAt := at.Field("tasks")
	for i, task := range r.Tasks() {
		shared.checkTask(task, tasksAt.Index(i), errs)
		validateLabels(task.Labels, tasksAt.Index(i).Field("labels"), errs)
	}
}

func (r Request) validateRoles(shared variables, errs *document.Errors) {
	if len(r.Roles) > MaxRoles {
		errs.Add(r.At.Field("roles"), "has %d roles; the limit is %d", len(r.Roles), MaxRoles)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(r.Roles)) {
		own, role, at := r.Roles[name], r.Role(name), r.At.Field("roles").Field(name)
		switch {
		case !roleForm.MatchString(name):
			errs.Add(at, "is not a role's name: up to 20 lower-case letters, digits and inner dashes, starting with a letter")
		case role.Script == "" && len(role.Command) == 0:
			errs.Add(at, needsCommandForPrologue)
		case own.Script == "" && role.Script != "" && len(own.Args) > 0:
			errs.Add(at.Field("args"), "cannot be used with the job's `script`; give this role a `command` too")
		}
		CheckRange(*role.Replicas, 1, MaxReplicas, at.Field("replicas"), errs)
		if own.Image != "" {
			errs.Check(at.Field("image"), checkImage(own.Image))
		}
		validateCommand(own.Command, own.Args, own.Script, at, errs)
		shared.checkTask(api.Task{Env: own.Env}, at, errs)
	}
}

// CheckRange refuses a number outside its bounds.
func CheckRange(value, least, most int, at document.Position, errs *document.Errors) {
	if value < least || value > most {
		errs.Add(at, "must be from %d to %d, not %d", least, most, value)
	}
}
