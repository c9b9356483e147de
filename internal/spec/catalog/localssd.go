package catalog

import (
	"slices"
	"strings"
)

// The counts are from https://cloud.google.com/compute/docs/disks/local-ssd.

// ssdTier gives the counts of local SSDs for a family's machines of up to so many CPUs.
type ssdTier struct {
	mostCPUs int64
	counts   []int64
}

// customSSDs is for the families that have custom types and take local SSD.
var customSSDs = map[string][]ssdTier{
	"n1": {{96, []int64{1, 2, 3, 4, 5, 6, 7, 8, 16, 24}}},
	"n2": {
		{10, []int64{1, 2, 4, 8, 16, 24}}, {20, []int64{2, 4, 8, 16, 24}}, {40, []int64{4, 8, 16, 24}},
		{80, []int64{8, 16, 24}}, {128, []int64{16, 24}},
	},
	"n2d": {
		{16, []int64{1, 2, 4, 8, 16, 24}}, {48, []int64{2, 4, 8, 16, 24}}, {80, []int64{4, 8, 16, 24}},
		{224, []int64{8, 16, 24}},
	},
	"g2": {{16, []int64{1}}, {24, []int64{2}}, {32, []int64{1}}, {48, []int64{4}}, {96, []int64{8}}},
}

// bundledSSDs gives, by family and CPUs, the one count that a type whose name ends in -lssd has.
var bundledSSDs = map[string]map[int64]int64{
	"c3":  {4: 1, 8: 2, 22: 4, 44: 8, 88: 16, 176: 32},
	"c3d": {8: 1, 16: 1, 30: 2, 60: 4, 90: 8, 180: 16, 360: 32},
	"c4":  {4: 1, 8: 1, 16: 2, 24: 4, 32: 5, 48: 8, 96: 16, 144: 24, 192: 32, 288: 48},
	"c4a": {4: 1, 8: 2, 16: 4, 32: 6, 48: 10, 64: 14, 72: 16},
	"c4d": {8: 1, 16: 1, 32: 2, 48: 4, 64: 6, 96: 8, 192: 16, 384: 32},
}

var familiesWithoutSSD = []string{"e2", "f1", "g1", "h3", "m2", "m4", "n4", "n4a", "n4d", "t2a", "t2d"}

// localSSDCounts is for a type that the catalogue lacks.
func localSSDCounts(machineType string, cpus int64) (counts []int64, isKnown bool) {
	name := family(machineType)
	if strings.HasSuffix(machineType, "-lssd") {
		if count, ok := bundledSSDs[name][cpus]; ok {
			return []int64{count}, true
		}
		return nil, false
	}
	for _, tier := range customSSDs[name] {
		if cpus <= tier.mostCPUs {
			return tier.counts, true
		}
	}
	takesNone := slices.Contains(familiesWithoutSSD, name) || strings.HasSuffix(machineType, "-nolssd") ||
		bundledSSDs[name] != nil && !strings.Contains(machineType, "-lssd")
	return nil, takesNone
}
