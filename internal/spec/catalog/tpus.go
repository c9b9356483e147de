package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/chutejobs/chute/internal/job"
)

// chipsPerHost holds for every slice of more than one host.
const chipsPerHost = 4

// TPU is a generation of Google's accelerator.
type TPU struct {
	Name string
	// CoresPerChip is 2 where the N of name-N counts cores, and 1 where it counts chips.
	CoresPerChip int64
	// Topologies rise by chips. Of those with as many chips, the most compact is first.
	Topologies []string
	// hostLabel and sliceLabel are GKE's names, for one host and for several.
	hostLabel, sliceLabel string
	// hostChips is the most chips that one host can have.
	hostChips int64
}

// TPUs lists every generation.
func TPUs() []TPU { return tpus() }

var tpus = sync.OnceValue(func() []TPU {
	flat := []string{"1x1", "2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"}
	return []TPU{
		{
			"v3", 2, []string{"2x2", "4x4", "4x8", "8x8", "8x16", "16x16", "16x32", "32x32", "32x64"},
			"tpu-v3-device", "tpu-v3-slice", 4,
		},
		{"v4", 2, cubes(4096), "tpu-v4-podslice", "tpu-v4-podslice", 4},
		{"v5p", 2, cubes(8960), "tpu-v5p-slice", "tpu-v5p-slice", 4},
		{"v5e", 1, flat, "tpu-v5-lite-podslice", "tpu-v5-lite-podslice", 8},
		{"v6e", 1, flat, "tpu-v6e-slice", "tpu-v6e-slice", 8},
		{"tpu7x", 2, cubes(9216), "tpu7x", "tpu7x", 4},
	}
})

// cubes lists the three-dimensional topologies that a pod of so many chips can hold.
func cubes(podChips int) []string {
	const longestSide = 256
	byChips := map[int][]string{}
	for z := 4; z <= longestSide; z += 4 {
		for y := 4; y <= z; y += 4 {
			for x := 4; x <= y && x*y*z <= podChips; x += 4 {
				byChips[x*y*z] = append(byChips[x*y*z], fmt.Sprintf("%dx%dx%d", x, y, z))
			}
		}
	}
	all := []string{"2x2x1", "2x2x2", "2x2x4", "2x4x4"}
	for _, chips := range slices.Sorted(maps.Keys(byChips)) {
		all = append(all, byChips[chips]...)
	}
	return all
}

// Chips returns how many chips a valid topology has.
func Chips(topology string) int64 {
	chips := int64(1)
	for side := range strings.SplitSeq(topology, "x") {
		n, _ := strconv.ParseInt(side, 10, 64)
		chips *= n
	}
	return chips
}

// LookUpTPU finds a generation by any of its usual names.
func LookUpTPU(name string) (TPU, bool) {
	if name == "" {
		return TPU{}, false
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, "tpu"), "-")
	name = cmp.Or(map[string]string{"v5litepod": "v5e", "v5lite": "v5e", "7x": "tpu7x", "v7x": "tpu7x"}[name], name)
	all := TPUs()
	i := slices.IndexFunc(all, func(t TPU) bool { return t.Name == name })
	if i < 0 {
		return TPU{}, false
	}
	return all[i], true
}

// SliceHosts returns how many machines a TPU slice has, given the chips of one.
func SliceHosts(a job.Accelerator) int64 { return Chips(a.Topology) / a.Count }

// slice reads what follows the generation's name.
func (t TPU) slice(size string, multiHost bool) (Accelerator, error) {
	topology, err := t.topology(size)
	if err != nil {
		return Accelerator{}, err
	}
	chips := Chips(topology)
	slice := Accelerator{Type: t.Name, Count: chips / t.Hosts(topology), Topology: topology}
	if !multiHost {
		return slice, nil
	}
	if chips <= chipsPerHost {
		return Accelerator{}, fmt.Errorf("%s-%s is always one host; leave out %s", t.Name, size, multiHostSuffix)
	}
	slice.Count = chipsPerHost
	return slice, nil
}

// Hosts returns the fewest machines that a slice can have.
func (t TPU) Hosts(topology string) int64 {
	if chips := Chips(topology); chips > t.hostChips {
		return chips / chipsPerHost
	}
	return 1
}

// Label returns the value of GKE's accelerator label for a slice.
func (t TPU) Label(topology string) string {
	if t.Hosts(topology) == 1 {
		return t.hostLabel
	}
	return t.sliceLabel
}

// topology reads what follows the generation's name: a count or a topology.
func (t TPU) topology(size string) (string, error) {
	var counts []string
	for _, topology := range t.Topologies {
		count := strconv.FormatInt(Chips(topology)*t.CoresPerChip, 10)
		if size == topology || size == count {
			return topology, nil
		}
		counts = append(counts, count)
	}
	if strings.Contains(size, "x") {
		return "", fmt.Errorf("%s has no topology %s; it has %s", t.Name, size,
			abridge(t.Topologies, "any three rising multiples of 4 with at most "+
				strconv.FormatInt(Chips(t.Topologies[len(t.Topologies)-1]), 10)+" chips"))
	}
	unit := map[int64]string{1: "chips", 2: "cores"}[t.CoresPerChip]
	return "", fmt.Errorf("%s-N counts %s, and N is one of %s", t.Name, unit,
		abridge(slices.Compact(counts), "most multiples of 128 up to "+counts[len(counts)-1]))
}

// abridge lists the first choices, and describes the rest.
func abridge(choices []string, rest string) string {
	const shown = 9
	if len(choices) <= shown {
		return strings.Join(choices, ", ")
	}
	return strings.Join(choices[:shown], ", ") + ", and " + rest
}
