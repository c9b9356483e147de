package job

import (
	"maps"
	"slices"
	"strconv"

	"github.com/chutejobs/chute/api"
)

// The resources that every job needs. Each type of accelerator is a resource too, under its short name.
const (
	ResourceJobs   = "jobs"
	ResourceCPU    = "cpu"
	ResourceMemory = "memory"
)

// Amounts is how much there is of each resource: CPU in thousandths, and memory in bytes.
type Amounts map[string]int64

// Resources returns the names, with jobs, CPU and memory first.
func (a Amounts) Resources() []string {
	common := slices.DeleteFunc([]string{ResourceJobs, ResourceCPU, ResourceMemory}, func(name string) bool {
		_, has := a[name]
		return !has
	})
	return append(common, a.Accelerators()...)
}

// Accelerators returns the names of the resources that only some jobs need, in order.
func (a Amounts) Accelerators() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool {
		return name == ResourceJobs || name == ResourceCPU || name == ResourceMemory
	})
}

// Add adds n times another set of amounts.
func (a Amounts) Add(other Amounts, n int64) {
	for name, amount := range other {
		a[name] += n * amount
	}
}

// FormatAmount writes an amount of a resource for people, without the resource's name.
func FormatAmount(resource string, amount int64) string {
	switch resource {
	case ResourceCPU:
		return FormatCPU(amount)
	case ResourceMemory, "ephemeral-storage":
		return FormatBytes(amount)
	default:
		return strconv.FormatInt(amount, 10)
	}
}

// Claim returns what an attempt takes from its queue: all that can run at the same time.
func (s *Spec) Claim(machines []Machine, tasks int) Amounts {
	claim := Amounts{ResourceJobs: 1}
	for role, machine := range machines {
		each := Amounts{ResourceCPU: machine.MilliCPU, ResourceMemory: machine.Memory}
		if a := machine.Accelerator; a.Count > 0 {
			each[a.Type] = a.Count
		}
		claim.Add(each, int64(s.AtOnce(role, tasks)))
	}
	return claim
}

// Stage is how far an attempt that holds capacity has come.
type Stage string

// The stages.
const (
	StagePipelined Stage = "pipelined"
	StageUsed      Stage = "used"
	StageReleasing Stage = "releasing"
)

// Stage says how the job holds capacity, and is empty if it holds none. An
// attempt holds it until it is known to have stopped, which can be after its job has ended.
func (r *Record) Stage() Stage {
	switch attempt := r.Current(); {
	case r.IsMember():
		return "" // Its pack holds the capacity.
	case attempt == nil || !attempt.FinishedAt.IsZero() || r.State.Terminal() && !r.Outbox.CleanUp:
		return ""
	case r.State == api.Submitting || r.State == api.Pending:
		return StagePipelined
	case r.State == api.Running:
		return StageUsed
	default:
		return StageReleasing
	}
}

// Claim returns what the job holds or, while it waits, what it will need.
func (r *Record) Claim() Amounts {
	placement := r.Next
	if r.Stage() != "" {
		placement = r.Current().Placement
	}
	return r.Spec.Claim(r.Spec.Machines(placement), r.Unfinished.Len())
}
