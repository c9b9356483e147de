package request

import (
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/document"
)

// ParseAccelerator reads any spelling of an accelerator. The empty one is none.
func ParseAccelerator(spelling api.Accelerator) (catalog.Accelerator, error) {
	var accelerator catalog.Accelerator
	if spelling == "" {
		return accelerator, nil
	}
	err := accelerator.UnmarshalText([]byte(spelling))
	return accelerator, err
}

func (r Request) validateAccelerators(errs *document.Errors) {
	check := func(resources api.Resources, at document.Position) {
		_, err := ParseAccelerator(resources.Accelerator)
		errs.Check(at.Field("resources").Field("accelerator"), err)
	}
	check(r.Resources, r.At)
	for _, name := range slices.Sorted(maps.Keys(r.Roles)) {
		if resources := r.Roles[name].Resources; resources != nil {
			check(*resources, r.At.Field("roles").Field(name))
		}
	}
}

// withPlainAccelerators returns a copy in which each accelerator has the one spelling that stands for all the others.
func (r Request) withPlainAccelerators() Request {
	respell := func(resources api.Resources) api.Resources {
		if accelerator, err := ParseAccelerator(resources.Accelerator); err == nil && accelerator.Type != "" {
			text, _ := accelerator.MarshalText() // It cannot fail.
			resources.Accelerator = api.Accelerator(text)
		}
		return resources
	}
	r.Resources, r.Roles = respell(r.Resources), maps.Clone(r.Roles)
	for name, role := range r.Roles {
		if role.Resources != nil {
			role.Resources = new(respell(*role.Resources))
			r.Roles[name] = role
		}
	}
	r.Steps = maps.Clone(r.Steps)
	for name, step := range r.Steps {
		step.Request = Request{Request: step.Request}.withPlainAccelerators().Request
		r.Steps[name] = step
	}
	return r
}
