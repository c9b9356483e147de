package catalog

import (
	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/job"
)

// Size is a named set of resources.
type Size struct {
	Name string
	job.Resources
}

// Sizes lists the built-in sizes.
func Sizes() []Size {
	size := func(name string, cpus, memory, disk int64, accelerator job.Accelerator) Size {
		return Size{name, job.Resources{
			MilliCPU:    cpus * 1000,
			Memory:      memory * humanize.GiByte,
			Disk:        disk * humanize.GiByte,
			Accelerator: accelerator,
		}}
	}
	none, l4 := job.Accelerator{}, job.Accelerator{Type: "l4", Count: 1}
	return []Size{
		size("small", 2, 4, 10, none),
		size("medium", 8, 32, 100, none),
		size("large", 30, 100, 500, none),
		size("xlarge", 90, 170, 1500, none),
		size("highmem", 62, 490, 500, none),
		size("small-gpu", 7, 26, 100, l4),
		size("large-gpu", 30, 110, 500, l4),
	}
}

// Units returns how many whole units it takes to hold an amount.
func Units(amount, unit int64) int64 { return (amount + unit - 1) / unit }
