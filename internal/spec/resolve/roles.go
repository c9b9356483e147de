package resolve

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// roles returns the roles in the order of their ranks: the chief, the workers, then the others by name.
func (r *resolver) roles() []config.Role {
	if len(r.req.Roles) == 0 {
		return []config.Role{r.role("")}
	}
	names, first := slices.Sorted(maps.Keys(r.req.Roles)), []string{"worker", "master", "chief"}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(slices.Index(first, b), slices.Index(first, a)) })
	var roles []config.Role
	for _, name := range names {
		roles = append(roles, r.role(name))
	}
	return roles
}

func (r *resolver) role(name string) config.Role {
	asked, at := r.req.Role(name), r.req.At
	if r.req.Roles[name].Resources != nil {
		at = at.Field("roles").Field(name)
	}
	resolved := config.Role{Role: job.Role{Name: name, Replicas: *asked.Replicas, Program: job.Program{
		Image: asked.Image, Command: asked.Command, Args: asked.Args, Script: asked.Script,
	}}}
	resolved.RestartAlone = asked.RestartAlone
	if len(asked.Env) > 0 {
		resolved.Env = asked.Env
	}
	resolved.Needs, resolved.Limits = r.resources(*asked.Resources, at.Field("resources"))
	resolved.DefaultCPU, resolved.DefaultMemory = resolved.Needs.MilliCPU == 0, resolved.Needs.Memory == 0
	resolved.Needs.MilliCPU = cmp.Or(resolved.Needs.MilliCPU, config.DefaultResources().MilliCPU)
	resolved.Needs.Memory = cmp.Or(resolved.Needs.Memory, config.DefaultResources().Memory)
	if resolved.Needs.Accelerator.Topology != "" {
		hosts := int(catalog.SliceHosts(resolved.Needs.Accelerator))
		if hosts > 1 && (name != "" || r.req.Array != nil) {
			r.errs.Add(at.Field("resources").Field("accelerator"),
				"this slice has %d hosts, which are a group already; it cannot be used with `roles` or `array`", hosts)
		}
		resolved.Replicas *= hosts
	}
	return resolved
}

// resources leaves CPU and memory at zero if nothing states them.
func (r *resolver) resources(asked api.Resources, at document.Position) (job.Resources, config.Limits) {
	var (
		builtIn job.Resources
		names   []string
	)
	for _, size := range catalog.Sizes() {
		names = append(names, size.Name)
		if size.Name == asked.Size {
			builtIn = size.Resources
		}
	}
	request.CheckChoice(asked.Size, slices.Concat(names, slices.Sorted(maps.Keys(r.cfg.Sizes))), at.Field("size"), &r.errs)
	own := r.cfg.Sizes[asked.Size]
	accelerator, _ := request.ParseAccelerator(asked.Accelerator) // The request is valid.
	return job.Resources{
		MilliCPU:    cmp.Or(int64(asked.CPU), int64(own.CPU), builtIn.MilliCPU),
		Memory:      cmp.Or(int64(asked.Memory), int64(own.Memory), builtIn.Memory),
		Disk:        cmp.Or(int64(asked.Disk), int64(own.Disk), builtIn.Disk),
		Accelerator: cmp.Or(accelerator.Hardware(), own.Accelerator.Hardware(), builtIn.Accelerator),
		Spot:        asked.Spot || cmp.Or(accelerator, own.Accelerator).Spot,
	}, own.Limits
}

func (r *resolver) warnOfAccelerators(spec *job.Spec, roles []config.Role) {
	small := config.DefaultResources()
	for i, role := range roles {
		accelerator := role.Needs.Accelerator
		if gpu, _ := catalog.LookUpGPU(accelerator.Type); gpu.RetiredOn != "" {
			r.warn("Google ended its support for %s on %s, so the job may find no machine", gpu.Name, gpu.RetiredOn)
		}
		// A target may give the task more, from the machine that the request names.
		staysSmall := slices.ContainsFunc(spec.Targets, func(target job.Target) bool {
			machine := target.Shapes[0].Machines[i]
			return machine.MilliCPU == small.MilliCPU && machine.Memory == small.Memory
		})
		if accelerator.Count > 0 && role.DefaultCPU && role.DefaultMemory && staysSmall {
			r.warn("the default %s is little beside %s; set resources.cpu and resources.memory", small, accelerator.Type)
		}
	}
}
