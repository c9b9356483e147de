// Package catalog holds what Chute knows of Google's hardware: sizes,
// accelerators, machine types and prices. It does no I/O.
package catalog

import (
	"cmp"
	_ "embed" // For go:embed.
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/job"
)

// MachineType is a kind of Compute Engine machine.
type MachineType struct {
	Name     string
	MilliCPU int64
	// Memory is in bytes.
	Memory int64
	// GPU is the short name of the GPUs that are part of the type.
	GPU  string
	GPUs int64
	// LocalSSDs are the numbers of disks that it can have, rising.
	LocalSSDs []int64
	// Price and SpotPrice are US dollars for an hour, or 0 if unknown.
	Price, SpotPrice float64

	// optIn keeps it from being chosen unless a wish spells out its family.
	optIn            bool
	localSSDsUnknown bool
}

// TasksThatFit returns how many tasks Batch puts on one machine, which is 1 if its size is unknown.
func (m MachineType) TasksThatFit(task job.Resources) int64 {
	const mostTasks = 20
	return max(1, min(m.MilliCPU/task.MilliCPU, m.Memory/task.Memory, mostTasks))
}

//go:embed machines.csv
var machinesCSV string

// Machines returns the built-in machine types, with the operator's added or in their place.
func Machines(overrides []MachineType) []MachineType {
	if len(overrides) == 0 {
		return builtIn()
	}
	return slices.Concat(overrides, slices.DeleteFunc(slices.Clone(builtIn()), func(m MachineType) bool {
		return slices.ContainsFunc(overrides, func(o MachineType) bool { return o.Name == m.Name })
	}))
}

var builtIn = sync.OnceValue(func() (machines []MachineType) {
	reader := csv.NewReader(strings.NewReader(machinesCSV))
	reader.Comment = '#'
	number := func(text string) float64 { return must(strconv.ParseFloat(cmp.Or(text, "0"), 64)) }
	for _, row := range must(reader.ReadAll()) {
		m := MachineType{
			Name: row[0], MilliCPU: int64(number(row[1]) * 1000), Memory: int64(number(row[2]) * humanize.GiByte),
			GPU: row[3], GPUs: int64(number(row[4])), Price: number(row[6]), SpotPrice: number(row[7]),
			optIn: slices.Contains(optInFamilies, family(row[0])),
		}
		for count := range strings.FieldsSeq(row[5]) {
			m.LocalSSDs = append(m.LocalSSDs, int64(number(count)))
		}
		machines = append(machines, m)
	}
	return machines
})

// must is for the embedded file, which a test reads.
func must[T any](value T, err error) T {
	if err != nil {
		panic("catalog: machines.csv: " + err.Error())
	}
	return value
}
