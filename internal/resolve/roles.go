package resolve

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chutejobs/chute/internal/catalog"
	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/document"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/request"
)

const (
	defaultMilliCPU = 1000
	defaultMemory   = 2 << 30
)

var defaultResources = job.Resources{MilliCPU: defaultMilliCPU, Memory: defaultMemory}

// defaults says which resources neither the request nor its size states.
type defaults struct{ cpu, memory bool }

// role is what a set of replicas runs, and what each needs on any target.
type role struct {
	job.Role
	needs    job.Resources
	limits   config.Limits
	defaults defaults
}

// roles returns the roles in the order of their ranks: the chief, the workers, then the others by name.
func (r *resolver) roles() []role {
	if len(r.req.Roles) == 0 {
		return []role{r.role("")}
	}
	names, first := slices.Sorted(maps.Keys(r.req.Roles)), []string{"worker", "master", "chief"}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(slices.Index(first, b), slices.Index(first, a)) })
	var roles []role
	for _, name := range names {
		roles = append(roles, r.role(name))
	}
	return roles
}

func (r *resolver) role(name string) role {
	asked, at := r.req.Role(name), r.req.At
	if r.req.Roles[name].Resources != nil {
		at = at.Field("roles").Field(name)
	}
	resolved := role{Role: job.Role{Name: name, Replicas: *asked.Replicas, Program: job.Program{
		Image: asked.Image, Command: asked.Command, Args: asked.Args, Script: asked.Script,
	}}}
	resolved.RestartAlone = asked.RestartAlone
	if len(asked.Env) > 0 {
		resolved.Env = asked.Env
	}
	resolved.needs, resolved.limits = r.resources(*asked.Resources, at.Field("resources"))
	resolved.defaults = defaults{cpu: resolved.needs.MilliCPU == 0, memory: resolved.needs.Memory == 0}
	resolved.needs.MilliCPU = cmp.Or(resolved.needs.MilliCPU, defaultMilliCPU)
	resolved.needs.Memory = cmp.Or(resolved.needs.Memory, defaultMemory)
	r.warnOfAccelerator(resolved)
	if resolved.needs.Accelerator.Topology != "" {
		hosts := int(catalog.SliceHosts(resolved.needs.Accelerator))
		if hosts > 1 && (name != "" || r.req.Array != nil) {
			r.errs.Add(at.Field("resources").Field("accelerator"), "this slice has %d hosts, which are a group already; it cannot be used with `roles` or `array`", hosts)
		}
		resolved.Replicas *= hosts
	}
	return resolved
}

func (r *resolver) warnOfAccelerator(role role) {
	accelerator := role.needs.Accelerator
	if gpu, _ := catalog.LookUpGPU(accelerator.Type); gpu.RetiredOn != "" {
		r.warn("Google ended its support for %s on %s, so the job may find no machine", gpu.Name, gpu.RetiredOn)
	}
	if accelerator.Count > 0 && role.defaults.cpu && role.defaults.memory && !r.req.Batch.NamesMachines() {
		r.warn("the default %s is little beside %s; set resources.cpu and resources.memory",
			defaultResources, accelerator.Type)
	}
}

// resources leaves CPU and memory at zero if nothing states them.
func (r *resolver) resources(asked request.Resources, at document.Place) (job.Resources, config.Limits) {
	var (
		builtIn job.Resources
		names   []string
	)
	for _, size := range catalog.Sizes() {
		if names = append(names, size.Name); size.Name == asked.Size {
			builtIn = size.Resources
		}
	}
	request.CheckChoice(asked.Size, slices.Concat(names, slices.Sorted(maps.Keys(r.cfg.Sizes))), at.Field("size"), &r.errs)
	own := r.cfg.Sizes[asked.Size]
	return job.Resources{
		MilliCPU:    cmp.Or(int64(asked.CPU), int64(own.CPU), builtIn.MilliCPU),
		Memory:      cmp.Or(int64(asked.Memory), int64(own.Memory), builtIn.Memory),
		Disk:        cmp.Or(int64(asked.Disk), int64(own.Disk), builtIn.Disk),
		Accelerator: cmp.Or(asked.Accelerator.Hardware(), own.Accelerator.Hardware(), builtIn.Accelerator),
		Spot:        asked.Spot || cmp.Or(asked.Accelerator, own.Accelerator).Spot,
	}, own.Limits
}
