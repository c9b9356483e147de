package config

import (
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Queue is a share of the targets.
type Queue struct {
	// The most that the queue's jobs hold at one time, over all targets.
	Limits QueueLimits `json:"limits,omitzero"`
	// What the queue may spend. Once that is spent, new attempts wait, and nothing is stopped.
	Budget *Budget `json:"budget,omitempty"`
	// The only targets that its jobs may use, in order of preference. The default is all.
	Targets []string `json:"targets,omitempty"`
	// What its jobs may ask for, within the installation's policy.
	Policy Policy `json:"policy,omitzero"`
	// Gives the queue a topic of its own. Only that topic, and the rules and schedules that name the queue, can use it.
	Restricted bool `json:"restricted,omitempty"`
}

// QueueLimits bounds a queue. What is left out has no limit, and 0 holds the jobs that need the resource.
type QueueLimits struct {
	Jobs   *int64       `json:"jobs,omitempty"`
	CPU    *CPULimit    `json:"cpu,omitempty"`
	Memory *MemoryLimit `json:"memory,omitempty"`
	// GPUs or TPU chips by type, such as {l4: 16}.
	Accelerators map[string]int64 `json:"accelerators,omitempty"`
}

// QueueNames returns every queue's name, in order.
func (c *Config) QueueNames() []string {
	names := append(slices.Collect(maps.Keys(c.Queues)), api.DefaultQueue)
	slices.Sort(names)
	return slices.Compact(names)
}

// LimitsOf returns a queue's limits, which are empty if it has none or does not exist.
func (c *Config) LimitsOf(name string) quota.Limits {
	written, limits := c.Queues[name].Limits, quota.Limits{}
	if written.Jobs != nil {
		limits[job.ResourceJobs] = *written.Jobs
	}
	if written.CPU != nil {
		limits[job.ResourceCPU] = int64(*written.CPU)
	}
	if written.Memory != nil {
		limits[job.ResourceMemory] = int64(*written.Memory)
	}
	maps.Copy(limits, ByType(written.Accelerators))
	return limits
}

// ByType returns counts of accelerators under their types' short names, however they were spelled.
func ByType(written map[string]int64) map[string]int64 {
	counts := map[string]int64{}
	for spelling, count := range written {
		accelerator, _ := catalog.AcceleratorType(spelling)
		counts[accelerator] = count
	}
	return counts
}

func (c *Config) validateQueues(errs *document.Errors) {
	for _, name := range slices.Sorted(maps.Keys(c.Queues)) {
		at := c.At.Field("queues").Field(name)
		errs.Check(at, Names{}.Claim(name))
		request.CheckDistinct(c.Queues[name].Targets, at.Field("targets"), errs)
		choose(c.WithLocalTarget().Targets, c.Queues[name].Targets, "there is no target", at.Field("targets"), errs)
		c.Queues[name].Limits.validate(at.Field("limits"), errs)
		c.Queues[name].Policy.validate(at.Field("policy"), errs)
	}
}

func (l QueueLimits) validate(at document.Position, errs *document.Errors) {
	if l.Jobs != nil && *l.Jobs < 0 {
		errs.Add(at.Field("jobs"), "must not be negative")
	}
	checkAccelerators(l.Accelerators, at.Field("accelerators"), errs)
}

func checkAccelerators(counts map[string]int64, at document.Position, errs *document.Errors) {
	spellings := map[string]string{}
	for _, spelling := range slices.Sorted(maps.Keys(counts)) {
		at := at.Field(spelling)
		accelerator, known := catalog.AcceleratorType(spelling)
		switch {
		case !known:
			errs.Add(at, "is not a type of accelerator; %s", document.Suggest(spelling, catalog.AcceleratorTypes()))
		case spellings[accelerator] != "":
			errs.Add(at, "is the same type as %s; keep one of the two", document.Quote(spellings[accelerator]))
		case counts[spelling] < 0:
			errs.Add(at, "must not be negative")
		}
		spellings[accelerator] = spelling
	}
}
