package catalog

import (
	"slices"
	"strings"
)

// The kinds of disk whose support differs between machine families.
const (
	BalancedDisk = "pd-balanced"
	hyperdisk    = "hyperdisk-balanced"
)

// family returns the start of a machine type's name, such as n2. A custom type without one is an N1.
func family(machineType string) string {
	if name, _, _ := strings.Cut(machineType, "-"); name != "custom" {
		return name
	}
	return "n1"
}

// optInFamilies are missing from many regions, or need other disks or a quota of their own.
var optInFamilies = []string{"n4", "c4", "c3d", "t2d", "m3"}

// HasGPUs reports whether a machine type is of a family that has GPUs built in.
func HasGPUs(machineType string) bool {
	return slices.Contains([]string{"a2", "a3", "a4", "a4x", "g2", "g4"}, family(machineType))
}

// IsArm reports whether a machine type, or a family, has Arm processors.
func IsArm(machineType string) bool {
	return slices.Contains([]string{"t2a", "c4a", "n4a", "a4x"}, family(machineType))
}

// platformFamilies lists, for a minimum CPU platform, the families on which it can be asked for.
var platformFamilies = map[string][]string{
	"Intel Sandy Bridge":    {"n1"},
	"Intel Ivy Bridge":      {"n1"},
	"Intel Haswell":         {"n1"},
	"Intel Broadwell":       {"n1", "m1"},
	"Intel Skylake":         {"n1", "m1"},
	"Intel Cascade Lake":    {"n2", "c2", "g2", "a2"},
	"Intel Ice Lake":        {"n2", "m3"},
	"Intel Sapphire Rapids": {"c3", "a3"},
	"AMD Rome":              {"n2d"},
	"AMD Milan":             {"n2d", "c2d", "t2d"},
}

func offers(machineType, platform string) bool {
	families, known := platformFamilies[platform]
	return slices.Contains(families, family(machineType)) || !known && family(machineType) != "e2"
}

// DefaultDisk returns the balanced kind of disk that a machine type takes.
func DefaultDisk(machineType string) string {
	if takesDisk(machineType, BalancedDisk) {
		return BalancedDisk
	}
	return hyperdisk
}

// takesDisk is for network disks. A family that is not listed here takes every kind.
func takesDisk(machineType, disk string) bool {
	among := func(families ...string) bool { return slices.Contains(families, family(machineType)) }
	switch {
	case among("n4", "n4a", "n4d", "c4", "c4a", "c4d", "c4n", "h4d", "m4", "x4", "a4", "a4x", "g4"),
		strings.HasPrefix(machineType, "a3-ultragpu-"):
		return disk == hyperdisk
	case disk == hyperdisk:
		return !among("e2", "n1", "n2", "n2d", "c2", "c2d", "t2a", "t2d", "g2", "a2")
	default:
		return disk != "pd-standard" || !among("c3", "c3d", "m3", "g2", "a3")
	}
}
