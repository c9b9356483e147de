package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Size is a preset of resources. What it leaves out is that of the built-in size of its name, or else the default.
type Size struct {
	CPU         api.CPU             `json:"cpu,omitempty"`
	Memory      api.Bytes           `json:"memory,omitempty"`
	Disk        api.Bytes           `json:"disk,omitempty"`
	Accelerator catalog.Accelerator `json:"accelerator,omitzero"`
	// What a pod may use beyond its requests. By default CPU has no limit, and memory's equals its request.
	Limits Limits `json:"limits,omitzero"`
}

// Limits are a pod's limits.
type Limits struct {
	CPU    api.CPU   `json:"cpu,omitempty"`
	Memory api.Bytes `json:"memory,omitempty"`
}

// Machine describes a Compute Engine machine type.
type Machine struct {
	CPU    api.CPU   `json:"cpu" jsonschema:"required"`
	Memory api.Bytes `json:"memory" jsonschema:"required"`
	// The GPUs that are part of the type, such as l4:2.
	GPU catalog.Accelerator `json:"gpu,omitzero"`
	// The numbers of local SSDs that it can have.
	LocalSSDs []int64 `json:"localSsds,omitempty"`
	// US dollars for an hour on demand. Leave it out, or write 0, if it is not known.
	Price *float64 `json:"price,omitempty"`
	// US dollars for an hour on Spot.
	SpotPrice *float64 `json:"spotPrice,omitempty"`
}

// MachineTypes returns the catalogue with the operator's changes.
func (c *Config) MachineTypes() []catalog.MachineType {
	var own []catalog.MachineType
	unknown := new(0.0)
	for name, m := range c.Machines {
		own = append(own, catalog.MachineType{
			Name: name, MilliCPU: int64(m.CPU), Memory: int64(m.Memory), GPU: m.GPU.Type, GPUs: m.GPU.Count,
			LocalSSDs: slices.Sorted(slices.Values(m.LocalSSDs)),
			Price:     *cmp.Or(m.Price, unknown), SpotPrice: *cmp.Or(m.SpotPrice, unknown),
		})
	}
	return catalog.Machines(own)
}

func (c *Config) validateCatalog(errs *document.Errors) {
	for _, name := range slices.Sorted(maps.Keys(c.Sizes)) {
		size, at := c.Sizes[name], c.At.Field("sizes").Field(name)
		errs.Check(at, Names{}.Claim(name))
		if limits := size.Limits; limits.CPU != 0 && limits.CPU < size.CPU || limits.Memory != 0 && limits.Memory < size.Memory {
			errs.Add(at.Field("limits"), "must not be below the size's own cpu and memory")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		c.Secrets[name].validate(c.At.Field("secrets").Field(name), errs)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Machines)) {
		m, at := c.Machines[name], c.At.Field("machines").Field(name)
		if m.CPU == 0 || m.Memory == 0 || m.GPU.Topology != "" {
			errs.Add(at, "needs `cpu` and `memory`, and no TPU")
		}
		checkPrice(m.Price, at.Field("price"), errs)
		checkPrice(m.SpotPrice, at.Field("spotPrice"), errs)
	}
}

func checkPrice(price *float64, at document.Position, errs *document.Errors) {
	if price != nil && *price < 0 {
		errs.Add(at, "must not be negative")
	}
}

// DefaultResources is what a request gets that states no CPU or memory.
func DefaultResources() job.Resources { return job.Resources{MilliCPU: 1000, Memory: 2 << 30} }
