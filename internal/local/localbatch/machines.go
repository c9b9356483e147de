package localbatch

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/internal/spec/catalog"
)

// The rules for disks and GPUs are written out here, apart from the catalogue's, so that a mistake there is caught.

// localSSDRules gives the counts for the first pattern that a type's name matches. Other types are not checked.
var localSSDRules = []struct {
	types  *regexp.Regexp
	counts []int64
}{
	{sized(`n1-\w+|custom`, `\d+`), []int64{1, 2, 3, 4, 5, 6, 7, 8, 16, 24}},
	{sized(`n2-\w+`, `\d|10`), []int64{1, 2, 4, 8, 16, 24}},
	{sized(`n2-\w+`, `1\d|20`), []int64{2, 4, 8, 16, 24}},
	{sized(`n2-\w+`, `[23]\d|40`), []int64{4, 8, 16, 24}},
	{sized(`n2-\w+`, `[4-7]\d|80`), []int64{8, 16, 24}},
	{sized(`n2-\w+`, `\d+`), []int64{16, 24}},
	{sized(`n2d-\w+`, `\d|16`), []int64{1, 2, 4, 8, 16, 24}},
	{sized(`n2d-\w+`, `32|48`), []int64{2, 4, 8, 16, 24}},
	{sized(`n2d-\w+`, `64|80`), []int64{4, 8, 16, 24}},
	{sized(`n2d-\w+`, `\d+`), []int64{8, 16, 24}},
	{named(`c2-\w+-[48]|c2d-\w+-(\d|16)|a2-highgpu-1g`), []int64{1, 2, 4, 8}},
	{named(`c2-\w+-16|c2d-\w+-32|a2-highgpu-2g`), []int64{2, 4, 8}},
	{named(`c2-\w+-30|c2d-\w+-56|a2-highgpu-4g|m3-\w+-(32|64)`), []int64{4, 8}},
	{named(`c2-\w+-60|c2d-\w+-112|a2-(high|mega)gpu-\w+|m3-\w+-128`), []int64{8}},
	{sized(`g2-\w+`, `4|8|12|16|32`), []int64{1}},
	{sized(`g2-\w+`, `24`), []int64{2}},
	{sized(`g2-\w+`, `48`), []int64{4}},
	{sized(`g2-\w+`, `96`), []int64{8}},
	{named(`(c3-\w+-4|c[34]d-\w+-(8|16)|c4-\w+-[48]|c4a-\w+-4)-lssd`), []int64{1}},
	{named(`(c3-\w+-8|c3d-\w+-30|c4-\w+-16|c4a-\w+-8|c4d-\w+-32)-lssd`), []int64{2}},
	{named(`(c3-\w+-22|c3d-\w+-60|c4-\w+-24|c4a-\w+-16|c4d-\w+-48)-lssd`), []int64{4}},
	{named(`c4-\w+-32-lssd`), []int64{5}},
	{named(`(c4a-\w+-32|c4d-\w+-64)-lssd`), []int64{6}},
	{named(`(c3-\w+-44|c3d-\w+-90|c4-\w+-48|c4d-\w+-96)-lssd`), []int64{8}},
	{named(`c4a-\w+-48-lssd`), []int64{10}},
	{named(`c4a-\w+-64-lssd`), []int64{14}},
	{named(`(c3-\w+-88|c3d-\w+-180|c4-\w+-96|c4a-\w+-72|c4d-\w+-192)-lssd`), []int64{16}},
	{named(`c4-\w+-144-lssd`), []int64{24}},
	{named(`(c3-\w+-176|c3d-\w+-360|c4-\w+-192|c4d-\w+-384)-lssd`), []int64{32}},
	{named(`c4-\w+-288-lssd`), []int64{48}},
	{named(`(e2|n4[ad]?|t2[ad]|m[24]|h3)-.*|c[34][ad]?-\w+-\d+|.*-nolssd`), nil},
}

var (
	hyperdiskOnly = named(`(n4[ad]?|c4[and]?|m4|a4x?|g4|h4d|x4|a3-ultragpu)-.*`)
	// refusedDisks gives the types that do not take a kind of network disk.
	refusedDisks = map[string]*regexp.Regexp{
		"pd-standard":        named(`(c3d?|m3|g2|a3)-.*`),
		"hyperdisk-balanced": named(`(e2|n1|custom|n2d?|c2d?|t2[ad]|g2|a2)-.*`),
	}
	takesGPUs = named(`(n1|custom|g[24]|a[234]x?)-.*`)

	customSize     = named(`(?:\w+-)?custom-(\d+)-(\d+)(?:-ext)?`)
	predefinedSize = named(`(\w+-[a-z]+-(\d+))(?:-lssd)?`)
	memoryOption   = regexp.MustCompile(`(?:^|\s)--memory=(\d+)m\b`)
)

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// sized matches predefined and custom types by the start of their names, and their CPUs.
func sized(start, cpus string) *regexp.Regexp {
	return named(`(` + start + `)-(` + cpus + `)(-\d+(-ext)?)?`)
}

// hardware checks what is attached to a machine. Batch itself chooses a type that suits, if none is named.
func (r *rules) hardware(policy *batchpb.AllocationPolicy_InstancePolicy) {
	name := policy.GetMachineType()
	if name == "" {
		return
	}
	r.require(len(policy.GetAccelerators()) == 0 || takesGPUs.MatchString(name), "%s takes no GPUs", name)
	boot := cmp.Or(policy.GetBootDisk().GetType(), "pd-balanced")
	r.require(takesNetworkDisk(name, boot), "%s cannot boot from %s", name, boot)
	var localSSDs int64
	for _, attached := range policy.GetDisks() {
		switch disk := attached.GetNewDisk(); disk.GetType() {
		case "local-ssd":
			localSSDs += disk.GetSizeGb() / 375
		case "":
		default:
			r.require(takesNetworkDisk(name, disk.GetType()), "%s takes no %s", name, disk.GetType())
		}
	}
	r.require(localSSDs == 0 || takesLocalSSDs(name, localSSDs), "%s cannot have %d local SSDs", name, localSSDs)
}

func takesNetworkDisk(machineType, kind string) bool {
	if hyperdiskOnly.MatchString(machineType) {
		return kind == "hyperdisk-balanced"
	}
	refusing, ok := refusedDisks[kind]
	return !ok || !refusing.MatchString(machineType)
}

func takesLocalSSDs(machineType string, count int64) bool {
	for _, rule := range localSSDRules {
		if rule.types.MatchString(machineType) {
			return slices.Contains(rule.counts, count)
		}
	}
	return true
}

// sizeOf returns 0 for what neither the list of types nor the name tells.
func sizeOf(machineType string) (milliCPU, memoryMiB int64) {
	if match := customSize.FindStringSubmatch(machineType); match != nil {
		return number(match[1]) * 1000, number(match[2])
	}
	if match := predefinedSize.FindStringSubmatch(machineType); match != nil {
		machineType, milliCPU = match[1], number(match[2])*1000
	}
	for _, machine := range catalog.Machines(nil) {
		if machine.Name == machineType {
			return machine.MilliCPU, machine.Memory >> 20
		}
	}
	return milliCPU, 0
}

// number reads digits. Too many read as the largest number.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 32)
	return n
}

func fits(needs *batchpb.ComputeResource, machineType string) bool {
	milliCPU, memoryMiB := sizeOf(machineType)
	return (milliCPU == 0 || cmp.Or(needs.GetCpuMilli(), defaultMilliCPU) <= milliCPU) &&
		(memoryMiB == 0 || cmp.Or(needs.GetMemoryMib(), defaultMemoryMiB) <= memoryMiB)
}

// memoryLimitMiB returns the container's last option --memory, or else the task's memory.
func (j *liveJob) memoryLimitMiB() int64 {
	limit := cmp.Or(j.spec.GetTaskSpec().GetComputeResource().GetMemoryMib(), defaultMemoryMiB)
	for _, match := range memoryOption.FindAllStringSubmatch(j.container().GetOptions(), -1) {
		limit = number(match[1])
	}
	return limit
}

// canFillMachine reports whether the machine would run out of memory before the container reached its limit.
func (j *liveJob) canFillMachine() bool {
	const systemMiB = 400
	instances := j.job.GetAllocationPolicy().GetInstances()
	if len(instances) == 0 {
		return false
	}
	_, total := sizeOf(instances[0].GetPolicy().GetMachineType())
	return total > 0 && j.memoryLimitMiB() > total-total/50-systemMiB
}
