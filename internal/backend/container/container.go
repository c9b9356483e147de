// Package container works out what runs inside a job's containers: the command
// line, the variables and the mounts. They are the same on every backend.
//
// Users' text is only ever an argument or a variable's value, never part of a
// script that Chute writes.
package container

import (
	"maps"
	"slices"
	"strconv"

	"github.com/chutejobs/chute/internal/job"
)

// Container is one role's container, in Kubernetes' terms.
type Container struct {
	Image string
	// Command replaces the image's ENTRYPOINT, and Args its CMD.
	Command, Args []string
	Env           map[string]string
	Mounts        []Mount

	// mounted finds each of Mounts by what it shows.
	mounted  map[Mount]Mount
	platform Platform
	// foldersToMake holds paths in the container.
	foldersToMake   map[string]bool
	billingProjects map[string]string
}

// Platform is how a backend tells a container which of a job's containers it is. The texts are shell
// expressions, and TaskIndex is a plain $VARIABLE.
type Platform struct {
	// TaskIndex is the backend's number for a task of an array, and ReplicaIndex that for a replica of a role.
	TaskIndex, ReplicaIndex string
	// HostsFile lists a group's hosts. It is empty if the driver calls SetCoordinator.
	HostsFile string
	// HasSubPaths is set if the backend can make a folder within a volume and mount that alone.
	HasSubPaths bool
	// IsArm is set if the container's machine has Arm processors.
	IsArm bool
}

// For returns the container of one of the run's roles.
func For(run job.Run, role int, platform Platform) Container {
	program := run.Spec.Roles[role].Program
	c := Container{Image: program.Image, Command: program.Command, Args: program.Args}
	c.Env = variables(run.JobID, run.Attempt.Number, program)
	c.mounted, c.foldersToMake = map[Mount]Mount{}, map[string]bool{}
	c.platform, c.billingProjects = platform, run.Spec.BillingProjects
	if program.Script != "" {
		c.Command = scriptCommand(program.Script)
	}
	if pack := run.Spec.Pack; pack != nil {
		c.runAgent(run.Spec.Agent, pack.Manifest)
		return c
	}
	if !run.Spec.Copies() {
		c.mountFiles(run.Spec)
	}
	if run.Spec.Agent != nil {
		_, digest := EncodeManifest(ownManifest(run, role, platform))
		c.runAgent(run.Spec.Agent, digest)
	}
	switch {
	case run.Spec.Array != nil:
		c.joinArray(run)
	case run.Spec.IsGroup():
		c.joinGroup(run, role)
	}
	c.makeFolders()
	return c
}

// variables returns those that every container has.
func variables(id string, attempt int, program job.Program) map[string]string {
	all := map[string]string{
		"CHUTE_JOB_ID":     id,
		"CHUTE_ATTEMPT":    strconv.Itoa(attempt),
		"CHUTE_TASK_INDEX": "0",
		"CHUTE_TASK_COUNT": "1",
	}
	maps.Copy(all, program.Env)
	return all
}

// SetDefault sets a variable unless the user has.
func (c *Container) SetDefault(name, value string) {
	if _, isSet := c.Env[name]; !isSet {
		c.Env[name] = value
	}
}

// prepend runs a script before the command. It gets the arguments, and then the command line, which it must exec.
func (c *Container) prepend(script string, arguments ...string) {
	c.Command = slices.Concat([]string{"/bin/sh", "-ec", script, "chute"}, arguments, c.Command)
}
