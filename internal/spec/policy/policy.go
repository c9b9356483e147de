// Package policy checks a resolved request against the operator's policy. It does no I/O.
package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Check returns every way in which a resolved request breaches the policy of
// the installation or of its queue. An error is a [document.Errors].
func Check(cfg *config.Config, req request.Request, spec *job.Spec) error {
	var errs document.Errors
	for name, p := range cfg.Policies(spec.Queue) {
		c := checker{Policy: p, targets: cfg.Targets, agent: cfg.Agent, name: name, req: req, spec: spec, errs: &errs}
		c.programs()
		c.buckets(req.At, spec.Inputs, spec.Outputs)
		if spec.Array != nil {
			for i, task := range spec.Array.Tasks {
				c.buckets(req.At.Field("array").Field("tasks").Index(i), task.Inputs, task.Outputs)
			}
		}
		c.workdir()
		c.hardware()
	}
	return errs.Err()
}

// CheckItems refuses a bucket for a pipeline's sheet or files that any of its steps could not have as an input.
// An error is a [document.Errors].
func CheckItems(cfg *config.Config, req request.Request, origin job.Origin, bucket string) error {
	var errs document.Errors
	for _, step := range req.Templates() {
		for name, p := range cfg.Policies(cmp.Or(step.Queue, api.DefaultQueue)) {
			c := checker{Policy: p, name: name, spec: &job.Spec{Origin: origin}, errs: &errs}
			c.bucket(req.At.Field("each"), bucket)
		}
	}
	return errs.Err()
}

type checker struct {
	config.Policy
	targets []config.Target
	agent   func() (job.Agent, error)
	name    string
	req     request.Request
	spec    *job.Spec
	errs    *document.Errors
}

func (c checker) allow(allowed []pattern.Glob, at document.Position, kind, value string) {
	var globs []string
	for _, glob := range allowed {
		if _, matches := glob.Match(value); matches {
			return
		}
		globs = append(globs, glob.String())
	}
	if allowed != nil {
		c.errs.Add(at, "%s does not allow the %s %s; it allows %s",
			c.name, kind, document.Quote(value), cmp.Or(strings.Join(globs, ", "), "none"))
	}
}

// fieldOf returns where a role's setting was written: in the role, or at the top.
func (c checker) fieldOf(role, field string, isOwn bool) document.Position {
	if isOwn {
		return c.req.At.Field("roles").Field(role).Field(field)
	}
	return c.req.At.Field(field)
}

func (c checker) programs() {
	for _, role := range c.spec.Roles {
		c.allow(c.Images, c.fieldOf(role.Name, "image", c.req.Roles[role.Name].Image != ""), "image", role.Image)
	}
	for _, variable := range slices.Sorted(maps.Keys(c.req.Secrets)) {
		c.allow(c.Secrets, c.req.At.Field("secrets").Field(variable), "secret", c.req.Secrets[variable])
	}
}

func (c checker) buckets(at document.Position, inputs, outputs map[string]api.Location) {
	check := func(at document.Position, locations map[string]api.Location, workFolder string) {
		for _, variable := range slices.Sorted(maps.Keys(locations)) {
			if variable != job.ItemsVariable && !c.isInWorkFolder(locations[variable], workFolder) {
				c.bucket(at.Field(variable), locations[variable].Bucket)
			}
		}
	}
	check(at.Field("inputs"), inputs, request.CodeFolder)
	check(at.Field("outputs"), outputs, resultsFolder)
}

// resultsFolder is where in the work bucket jobs may leave values for their submitters.
const resultsFolder = "results/"

func (c checker) isInWorkFolder(at api.Location, folder string) bool {
	if c.Buckets == nil || c.agent == nil || !strings.HasPrefix(at.Name, folder) {
		return false
	}
	agent, err := c.agent()
	return err == nil && at.Bucket == agent.Bucket
}

// bucket always allows that of the upload which started the job.
func (c checker) bucket(at document.Position, name string) {
	if upload := cmp.Or(c.spec.Payload, c.spec.Folder); upload == nil || upload.Bucket != name {
		c.allow(c.Buckets, at, "bucket", name)
	}
}

// workdir is an input like any other, unless it is in the folder that submitters have for that.
func (c checker) workdir() {
	workdir := c.spec.Workdir()
	if workdir == nil || workdir.URI.Bucket == c.spec.Agent.Bucket && strings.HasPrefix(workdir.URI.Name, request.CodeFolder) {
		return
	}
	c.bucket(c.req.At.Field("workdir"), workdir.URI.Bucket)
}

// hardware checks every machine that an attempt could get, on any target and after any retry.
func (c checker) hardware() {
	for _, target := range c.spec.Targets {
		configured := c.targets[slices.IndexFunc(c.targets, func(t config.Target) bool { return t.Name == target.Name })]
		for _, shape := range target.Shapes {
			for i, machine := range shape.Machines {
				chosen := configured.Settings.Hardware(c.req, machine)
				c.machineType(chosen)
				if c.Max != nil {
					c.size(c.spec.Roles[i].Name, shape.Variant, machine, chosen)
				}
			}
		}
	}
	if c.Max != nil {
		c.extent()
	}
}

// machineType closes a way around max: a request for one CPU can name a machine with hundreds.
func (c checker) machineType(chosen config.Hardware) {
	if chosen.MachineType == "" {
		return
	}
	allowed := c.MachineTypes
	if allowed == nil && c.Max != nil {
		allowed = []pattern.Glob{}
	}
	c.allow(allowed, chosen.MachineTypeAt, "machine type", chosen.MachineType)
}

// atMost is for quantities, whose parsers refuse a zero. So here zero means that there is no bound.
func (c checker) atMost(most, asked int64, at document.Position, format func(int64) string) {
	if most > 0 && asked > most {
		c.errs.Add(at, "%s allows at most %s, not %s", c.name, format(most), format(asked))
	}
}

func (c checker) size(role string, variant api.Variant, machine job.Machine, chosen config.Hardware) {
	at := c.fieldOf(role, "resources", c.req.Roles[role].Resources != nil)
	cpuAt, memoryAt := at.Field("cpu"), at.Field("memory")
	// What the request leaves out comes from the machine that it names.
	if stated := c.req.Role(role).Resources; chosen.SizedByType && stated.Size == "" {
		if stated.CPU == 0 {
			cpuAt = chosen.MachineTypeAt
		}
		if stated.Memory == 0 {
			memoryAt = chosen.MachineTypeAt
		}
	}
	c.atMost(int64(c.Max.CPU), machine.MilliCPU, cpuAt, job.FormatCPU)
	c.atMost(int64(c.Max.Disk), machine.Disk, at.Field("disk"), job.FormatBytes)
	for _, disk := range chosen.Disks {
		c.atMost(int64(c.Max.Disk), disk.Size, disk.At, job.FormatBytes)
	}
	if variant.MemoryStep == 0 {
		c.atMost(int64(c.Max.Memory), machine.Memory, memoryAt, job.FormatBytes)
	}
	asked := machine.Accelerator
	if most := config.ByType(c.Max.Accelerators)[asked.Type]; c.Max.Accelerators != nil && asked.Count > most {
		c.errs.Add(at.Field("accelerator"), "%s allows at most %d %s, not %d", c.name, most, asked.Type, asked.Count)
	}
}

// extent checks what belongs to the whole job.
func (c checker) extent() {
	at, containers := c.req.At.Field("roles"), 0
	for _, role := range c.spec.Roles {
		containers += role.Replicas
	}
	if c.spec.Array != nil {
		at, containers = c.req.At.Field("array").Field("parallelism"), c.spec.Array.Parallelism
	}
	if most := c.Max.Containers; most != nil && containers > *most {
		c.errs.Add(at, "%s allows at most %d at once, not %d at once", c.name, *most, containers)
	}
	formatDuration := func(n int64) string { return job.FormatDuration(time.Duration(n)) }
	c.atMost(int64(c.Max.Timeout), int64(c.spec.Timeout), c.req.At.Field("timeout"), formatDuration)
	mostMemory := int64(c.req.Retry.MaxMemory)
	if c.spec.Packing != nil {
		mostMemory *= int64(c.spec.Packing.Parallel)
	}
	c.atMost(int64(c.Max.Memory), mostMemory, c.req.At.Field("retry").Field("maxMemory"), job.FormatBytes)
}
