package job

import (
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// Spec is a request with every default, preset and target setting filled in. It
// is stored with the job and never changes, so that a new configuration cannot
// alter a job in flight.
type Spec struct {
	// Roles has at least one entry. A job without roles has one, unnamed, with one replica.
	Roles []Role `json:"roles"`
	// Inputs and Outputs are keyed by the variable that holds their path.
	Inputs  map[string]api.Location `json:"inputs,omitempty"`
	Outputs map[string]api.Location `json:"outputs,omitempty"`
	// Wildcards names the inputs and outputs whose last part is a pattern.
	Wildcards []string `json:"wildcards,omitempty"`
	// ReuseOutputs counts an output that is older than the job as written.
	ReuseOutputs bool `json:"reuseOutputs,omitempty"`
	// BillingProjects has, for each requester-pays bucket that the job uses, the project that pays.
	BillingProjects map[string]string `json:"billingProjects,omitempty"`
	Origin
	// Targets has at least one entry, in order of preference.
	Targets  []Target `json:"targets"`
	Queue    string   `json:"queue"`
	Priority int      `json:"priority,omitempty"`
	// After lists the jobs that must succeed first.
	After []string `json:"after,omitempty"`
	// Timeout bounds the running time of one attempt.
	Timeout time.Duration `json:"timeout"`
	// StartDeadline bounds the time from submission to running. Zero means
	// 15 minutes while another target remains, and 24 hours on the last.
	StartDeadline time.Duration `json:"startDeadline,omitempty"`
	Retry         Retry         `json:"retry"`
	// Array is nil for a job of one task.
	Array *Array `json:"array,omitempty"`
	// Agent is nil for a job that runs without the agent.
	Agent *Agent `json:"agent,omitempty"`
	// Packing is set for a job that shares a machine, and for the pack in which it does.
	Packing *Packing `json:"packing,omitempty"`
	// Pack is set only in a pack's own record.
	Pack *Pack `json:"pack,omitempty"`
	// Pipeline is set only in a pipeline's own record, which has no roles and no targets.
	Pipeline *Pipeline `json:"pipeline,omitempty"`

	// Warnings go on the job's record.
	Warnings []string `json:"-"`
}

// Origin is what an upload or a pipeline adds to a request. It is zero for a message.
type Origin struct {
	// Payload is the upload that started the job, if one did.
	Payload *api.Location `json:"payload,omitempty"`
	// Folder holds the job file. Relative inputs and outputs resolve against it, and are errors without it.
	Folder *api.Location `json:"folder,omitempty"`
	// Generations has, by URI, the versions of the objects for which a rule started the job.
	Generations map[string]int64 `json:"generations,omitempty"`
	// Items is the file of its pipeline's items, for a job that runs once for all of them.
	Items *api.Location `json:"items,omitempty"`
}

// Role is a set of replicas that run the same program.
type Role struct {
	Name     string `json:"name,omitempty"`
	Replicas int    `json:"replicas"`
	// RestartAlone runs a lost replica again while the others go on. It does not apply to rank 0.
	RestartAlone bool `json:"restartAlone,omitempty"`
	Program
}

// Program is what a container runs. Script excludes Command and Args.
type Program struct {
	Image   string            `json:"image"`
	Command []string          `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Script  string            `json:"script,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// Retry says how many further attempts each kind of failure earns.
type Retry struct {
	// Failures counts retries of a program's own failures.
	Failures int `json:"failures,omitempty"`
	// ExitCodes, when not empty, are the only failures that are retried.
	ExitCodes []int `json:"exitCodes,omitempty"`
	// Preemptions counts retries of preemptions and infrastructure faults.
	Preemptions int `json:"preemptions,omitempty"`
	// MemoryExitCodes mean out of memory, beside the usual ones.
	MemoryExitCodes []int `json:"memoryExitCodes,omitempty"`
}

// DefaultPreemptions is the budget for preemptions and infrastructure faults
// of a request that states none.
const DefaultPreemptions = 3

// Target is where the job can run, with the settings it needs there.
type Target struct {
	Name string `json:"name"`
	// Settings are stored under their driver's name.
	Settings TargetSettings `json:"-"`
	// NextWhenFull passes the target over if its nodes have no room.
	NextWhenFull bool `json:"nextWhenFull,omitempty"`
	// Secrets gives, for each variable, where this target keeps its value.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Shapes lists every way in which this target can run the job. They are all
	// worked out when the job is recorded, so a retry needs no catalogue.
	Shapes []Shape `json:"shapes"`
}

// Shape is the hardware for one variant of the job on one target.
type Shape struct {
	api.Variant
	// Machines has one entry for each of Spec.Roles, in the same order.
	Machines []Machine `json:"machines"`
}

func (t Target) shape(variant api.Variant) (Shape, bool) {
	i := slices.IndexFunc(t.Shapes, func(s Shape) bool { return s.Variant == variant })
	if i < 0 {
		return Shape{}, false
	}
	return t.Shapes[i], true
}

func (s *Spec) targetIndex(name string) int {
	return slices.IndexFunc(s.Targets, func(t Target) bool { return t.Name == name })
}

// firstPlacement finds the first target, from the given index on, that can run the variant.
func (s *Spec) firstPlacement(from int, variant api.Variant) (api.Placement, bool) {
	for _, target := range s.Targets[from:] {
		if _, ok := target.shape(variant); ok {
			return api.Placement{Target: target.Name, Variant: variant}, true
		}
	}
	return api.Placement{}, false
}

// fallback finds the next target after p's that can run the same variant.
func (s *Spec) fallback(p api.Placement) (api.Placement, bool) {
	return s.firstPlacement(s.targetIndex(p.Target)+1, p.Variant)
}

func (s *Spec) startDeadline(p api.Placement) time.Duration {
	if s.StartDeadline > 0 {
		return s.StartDeadline
	}
	if _, ok := s.fallback(p); ok {
		return 15 * time.Minute
	}
	return 24 * time.Hour
}

// Machines returns the hardware of each role at a placement.
func (s *Spec) Machines(p api.Placement) []Machine {
	shape, _ := s.Targets[s.targetIndex(p.Target)].shape(p.Variant)
	return shape.Machines
}

// AtOnce returns how many containers of a role can run at the same time.
func (s *Spec) AtOnce(role, tasks int) int {
	if s.Array != nil {
		return min(s.Array.Parallelism, tasks)
	}
	return s.Roles[role].Replicas
}

// IsGroup reports whether the job's containers are replicas that work together.
func (s *Spec) IsGroup() bool { return s.Roles[0].Name != "" || s.Roles[0].Replicas > 1 }
