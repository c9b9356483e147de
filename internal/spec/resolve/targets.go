package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
)

// maxMemorySteps bounds the growth of memory. The last step goes straight to the maximum.
const maxMemorySteps = 8

// targets copies what the job needs of each target that can run it, so that a
// new configuration cannot alter it in flight.
func (r *resolver) targets(spec *job.Spec, roles []config.Role) []job.Target {
	candidates, variants := r.cfg.TargetsFor(r.req, &r.errs), r.variants(roles)
	r.checkSecrets()
	if len(r.errs) > 0 {
		return nil
	}
	var (
		targets []job.Target
		faults  []error
	)
	for _, candidate := range candidates {
		target, err := r.target(spec, candidate, variants)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s cannot run this job: %w", candidate.Name, err))
			continue
		}
		targets = append(targets, target)
	}
	for i, fault := range faults {
		switch {
		case len(targets) == 0 && len(r.req.Targets) > 0:
			r.errs.Check(r.req.At.Field("targets").Index(i), fault)
		case len(targets) == 0:
			r.errs.AddAnother(r.req.At.Field("resources"), fault)
		case len(r.req.Targets) > 0:
			r.warn("%v", fault)
		}
	}
	return targets
}

// variant is the job's roles as one of its attempts may run them.
type variant struct {
	api.Variant
	roles []config.Role
}

// variants lists the job as asked for, and then each form that a retry can give it.
func (r *resolver) variants(roles []config.Role) []variant {
	all, retry := []variant{{roles: roles}}, r.req.Retry
	ceiling := int64(retry.MaxMemory)
	canGrow := func(role config.Role) bool { return role.Needs.Memory < ceiling }
	if ceiling > 0 && !slices.ContainsFunc(roles, func(role config.Role) bool { return role.Needs.Memory <= ceiling }) {
		r.errs.Add(r.req.At.Field("retry").Field("maxMemory"), "is below the %s that the job starts with",
			job.FormatBytes(roles[0].Needs.Memory))
	}
	for step := 1; slices.ContainsFunc(roles, canGrow); step++ {
		roles = slices.Clone(roles)
		for i := range roles {
			grown := int64(math.Ceil(float64(roles[i].Needs.Memory)*cmp.Or(retry.MemoryFactor, 2)/(1<<20))) << 20
			if step == maxMemorySteps {
				grown = ceiling
			}
			roles[i].Needs.Memory = max(roles[i].Needs.Memory, min(grown, ceiling))
		}
		all = append(all, variant{api.Variant{MemoryStep: step}, roles})
	}
	if !retry.OnDemand || !slices.ContainsFunc(roles, func(role config.Role) bool { return role.Needs.Spot }) {
		return all
	}
	for _, v := range slices.Clone(all) {
		v.OnDemand, v.roles = true, slices.Clone(v.roles)
		for i := range v.roles {
			v.roles[i].Needs.Spot = false
		}
		all = append(all, v)
	}
	return all
}

// target fails only if the job as asked for cannot run there. A retry's form that cannot is left out.
func (r *resolver) target(spec *job.Spec, from config.Target, variants []variant) (job.Target, error) {
	resolution := config.Resolution{Request: r.req, Spec: spec, Config: r.cfg, Target: from.Name, Warn: r.warn}
	target := job.Target{Name: from.Name, NextWhenFull: from.NextWhenFull(), Settings: from.Settings.Resolve(resolution)}
	for i, v := range variants {
		switch shape, err := shapeOf(v, from.Settings, resolution); {
		case err == nil:
			target.Shapes = append(target.Shapes, shape)
		case i == 0:
			return target, err
		}
	}
	var err error
	target.Secrets, err = r.secrets(from)
	return target, err
}

func shapeOf(v variant, target config.TargetSettings, resolution config.Resolution) (job.Shape, error) {
	shape := job.Shape{Variant: v.Variant}
	for _, role := range v.roles {
		machine, err := target.Machine(resolution, forPack(role, resolution.Spec.Packing), v.Variant)
		if err != nil {
			return shape, err
		}
		shape.Machines = append(shape.Machines, machine)
	}
	return shape, nil
}

func (r *resolver) checkSecrets() {
	for _, variable := range slices.Sorted(maps.Keys(r.req.Secrets)) {
		name, at := r.req.Secrets[variable], r.req.At.Field("secrets").Field(variable)
		switch _, known := r.cfg.Secrets[name]; {
		case len(r.cfg.Secrets) == 0:
			r.errs.Add(at, "must name a secret of the configuration, which has none")
		case !known:
			// The name is not repeated: it may be the secret itself, pasted by mistake.
			r.errs.Add(at, "must name a secret of the configuration; %s",
				document.Suggest(name, slices.Sorted(maps.Keys(r.cfg.Secrets))))
		}
	}
}

func (r *resolver) secrets(target config.Target) (map[string]string, error) {
	if len(r.req.Secrets) == 0 {
		return nil, nil
	}
	references := map[string]string{}
	for _, variable := range slices.Sorted(maps.Keys(r.req.Secrets)) {
		name := r.req.Secrets[variable]
		references[variable] = r.cfg.Secrets[name].On(target.Settings.Kind())
		if references[variable] == "" {
			return nil, fmt.Errorf("the configuration does not say where its backend keeps the secret %s", document.Quote(name))
		}
	}
	return references, nil
}
