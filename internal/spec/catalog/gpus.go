package catalog

import "slices"

// GPU is a model of NVIDIA accelerator.
type GPU struct {
	// Name is Chute's, and GoogleName that of GKE's label and Compute Engine's accelerator type.
	Name, GoogleName string
	// Counts are the numbers of them that one machine can have.
	Counts []int64
	// OnDemandFrom is the least count that is sold as plain on-demand; 0 if none is.
	OnDemandFrom int64
	// NeedsReservation is set if it is not sold as Spot or flex-start either.
	NeedsReservation bool
	// RetiredOn is the day on which Google ended its support, if it has.
	RetiredOn string
	// n1CPUs gives, for each count, the most CPUs of an N1 machine that they attach to.
	n1CPUs map[int64]int64
	price  prices
}

// IsAttached reports whether the GPU is added to a machine type, rather than part of one.
func (g GPU) IsAttached() bool { return g.n1CPUs != nil }

// GPUs lists every model.
func GPUs() []GPU { return gpus }

var gpus = []GPU{
	{
		Name: "t4", GoogleName: "nvidia-tesla-t4", Counts: []int64{1, 2, 4}, OnDemandFrom: 1,
		n1CPUs: map[int64]int64{1: 48, 2: 48, 4: 96}, price: prices{0.35, 0.11},
	},
	{
		Name: "p4", GoogleName: "nvidia-tesla-p4", Counts: []int64{1, 2, 4}, OnDemandFrom: 1,
		n1CPUs: map[int64]int64{1: 24, 2: 48, 4: 96}, price: prices{0.60, 0.216},
	},
	{
		Name: "p100", GoogleName: "nvidia-tesla-p100", Counts: []int64{1, 2, 4}, OnDemandFrom: 1,
		n1CPUs: map[int64]int64{1: 16, 2: 32, 4: 96}, price: prices{1.46, 0.43}, RetiredOn: "15 September 2026",
	},
	{
		Name: "v100", GoogleName: "nvidia-tesla-v100", Counts: []int64{1, 2, 4, 8}, OnDemandFrom: 1,
		n1CPUs: map[int64]int64{1: 12, 2: 24, 4: 48, 8: 96}, price: prices{2.48, 0.74},
	},
	{Name: "l4", GoogleName: "nvidia-l4", Counts: []int64{1, 2, 4, 8}, OnDemandFrom: 1},
	{Name: "a100", GoogleName: "nvidia-tesla-a100", Counts: []int64{1, 2, 4, 8, 16}, OnDemandFrom: 1},
	{Name: "a100-80gb", GoogleName: "nvidia-a100-80gb", Counts: []int64{1, 2, 4, 8}, OnDemandFrom: 1},
	{Name: "h100", GoogleName: "nvidia-h100-80gb", Counts: []int64{1, 2, 4, 8}, OnDemandFrom: 8},
	{Name: "h100-mega", GoogleName: "nvidia-h100-mega-80gb", Counts: []int64{8}, OnDemandFrom: 8},
	{Name: "h200", GoogleName: "nvidia-h200-141gb", Counts: []int64{8}},
	{Name: "b200", GoogleName: "nvidia-b200", Counts: []int64{8}},
	{Name: "gb200", GoogleName: "nvidia-gb200", Counts: []int64{4}, NeedsReservation: true},
	{Name: "rtx-pro-6000", GoogleName: "nvidia-rtx-pro-6000", Counts: []int64{1, 2, 4, 8}, OnDemandFrom: 1},
}

// LookUpGPU finds a model by Chute's name or by Google's, with or without its prefixes.
func LookUpGPU(name string) (GPU, bool) {
	if name == "a100-40gb" {
		name = "a100"
	}
	i := slices.IndexFunc(gpus, func(g GPU) bool {
		return slices.Contains([]string{name, "nvidia-" + name}, g.GoogleName) ||
			slices.Contains([]string{g.Name, "nvidia-" + g.Name}, name)
	})
	if i < 0 {
		return GPU{}, false
	}
	return gpus[i], true
}
