package batch

import (
	"cmp"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

const (
	// The system keeps a fixed amount for Batch's agent, Docker and gcsfuse, and one part in 32 for the kernel.
	systemMemory = 512 * humanize.MiByte
	kernelParts  = 32
	// leastUnknownMemory is the least that a machine of unknown size is taken to have.
	leastUnknownMemory = 4 * humanize.GiByte
	// leastLimitMiB is the lowest limit that Docker takes.
	leastLimitMiB = 6
)

// memoryLimitMiB returns the task's memory, or less if the machine's tasks would leave the system none.
// A machine without free memory hangs, which Batch reports as a fault of its own. A limit gives exit code 137.
func memoryLimitMiB(run job.Run) int64 {
	machine := run.Machines[0]
	described, _ := catalog.Describe(catalog.Machines(nil), VMOf(machine).Type)
	total := cmp.Or(described.Memory, max(machine.Memory, leastUnknownMemory))
	tasks := int64(1)
	if sharesMachines(run) {
		tasks = min(described.TasksThatFit(machine.Resources), int64(run.Spec.AtOnce(0, run.Indexes.Len())))
	}
	share := (total - systemMemory - total/kernelParts) / max(tasks, 1)
	return max(min(catalog.Units(machine.Memory, humanize.MiByte), share/humanize.MiByte), leastLimitMiB)
}

// sharesMachines reports whether several tasks may run on one machine. They must not share GPUs or a scratch disk.
func sharesMachines(run job.Run) bool {
	machine := run.Machines[0]
	return run.Spec.Array != nil && machine.Accelerator.Count == 0 && VMOf(machine).ScratchGB == 0
}
