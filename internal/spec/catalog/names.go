package catalog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	customName     = regexp.MustCompile(`^(?:\w+-)?custom-(\d{1,4})-(\d{1,8})(?:-ext)?$`)
	predefinedName = regexp.MustCompile(`^\w+-[a-z]+-(\d{1,4})(?:-[a-z]+)*$`)
	gpuTypeName    = regexp.MustCompile(`^\w+-[a-z]+-(\d{1,2})g$`)
)

// Describe returns the machine type of that name. For one that is not among the machines, it returns what follows
// from the name and the family. Then the price is unknown, and the CPUs or the memory may be: they are 0.
func Describe(machines []MachineType, name string) (described MachineType, isListed bool) {
	if i := slices.IndexFunc(machines, func(m MachineType) bool { return m.Name == name }); i >= 0 {
		return machines[i], true
	}
	described = MachineType{Name: name}
	if parts := customName.FindStringSubmatch(name); parts != nil {
		described.MilliCPU, described.Memory = digits(parts[1])*1000, digits(parts[2])*humanize.MiByte
	} else if parts := predefinedName.FindStringSubmatch(name); parts != nil {
		described.MilliCPU = digits(parts[1]) * 1000
	}
	if twin, ok := twinOf(machines, name); ok {
		described.MilliCPU, described.Memory = twin.MilliCPU, twin.Memory
		described.GPU, described.GPUs = twin.GPU, twin.GPUs
	} else {
		described.GPU, described.GPUs = gpusBySize(machines, described)
	}
	counts, isKnown := localSSDCounts(name, described.MilliCPU/1000)
	described.LocalSSDs, described.localSSDsUnknown = counts, !isKnown
	return described, false
}

// digits reads a number that a pattern has matched.
func digits(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// twinOf finds a type with the same CPUs, memory and GPUs: the one without a
// suffix about local SSD, or the family's first with that many GPUs.
func twinOf(machines []MachineType, name string) (MachineType, bool) {
	base := strings.TrimSuffix(strings.TrimSuffix(name, "-lssd"), "-nolssd")
	i := slices.IndexFunc(machines, func(m MachineType) bool { return m.Name == base })
	if parts := gpuTypeName.FindStringSubmatch(base); i < 0 && parts != nil {
		i = slices.IndexFunc(machines, func(m MachineType) bool {
			return family(m.Name) == family(name) && m.GPUs == digits(parts[1])
		})
	}
	if i < 0 {
		return MachineType{}, false
	}
	return machines[i], true
}

// gpusBySize returns the GPUs of the family's smallest type that has at least as many CPUs.
func gpusBySize(machines []MachineType, described MachineType) (gpu string, count int64) {
	if described.MilliCPU == 0 || !HasGPUs(described.Name) {
		return "", 0
	}
	var nearest MachineType
	for _, m := range machines {
		isCandidate := family(m.Name) == family(described.Name) && m.MilliCPU >= described.MilliCPU
		if isCandidate && (nearest.Name == "" || m.MilliCPU < nearest.MilliCPU) {
			nearest = m
		}
	}
	return nearest.GPU, nearest.GPUs
}
