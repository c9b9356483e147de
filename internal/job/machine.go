package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Resources is what one replica or task asks for.
type Resources struct {
	MilliCPU int64 `json:"milliCpu"`
	// Memory and Disk are in bytes.
	Memory      int64       `json:"memory"`
	Disk        int64       `json:"disk,omitempty"`
	Accelerator Accelerator `json:"accelerator,omitzero"`
	Spot        bool        `json:"spot,omitempty"`
}

// Accelerator is the GPUs or TPU chips of one replica or task.
type Accelerator struct {
	// Type is the short name, such as l4 or v5e.
	Type  string `json:"type"`
	Count int64  `json:"count"`
	// Topology is that of the whole slice, for a TPU.
	Topology string `json:"topology,omitempty"`
}

// Machine is what one replica or task runs on. It has the settings for its target's backend.
type Machine struct {
	Resources
	Settings MachineSettings `json:"-"`
	// HourlyCost is the task's share of the machine's list price in US dollars, or 0 if unknown.
	HourlyCost float64 `json:"hourlyCost,omitempty"`
	// SharedBy is how many of an array's tasks share the machine, or 0 if each has its own.
	SharedBy int64 `json:"sharedBy,omitempty"`
}

// FormatCPU writes thousandths of a CPU as a number of CPUs.
func FormatCPU(milli int64) string { return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64) }

func (r Resources) String() string {
	text := FormatCPU(r.MilliCPU) + " CPU, " + FormatBytes(r.Memory)
	if a := r.Accelerator; a.Count > 0 {
		text += fmt.Sprintf(", %d %s", a.Count, a.Type)
	}
	return text
}

// SpotNote is what a machine's description ends with.
func (r Resources) SpotNote() string {
	if r.Spot {
		return " (Spot)"
	}
	return ""
}

func (m Machine) String() string {
	if m.Settings == nil {
		return m.Resources.String() + m.SpotNote()
	}
	return m.Settings.Describe(m.Resources)
}

// MaxMemory returns the bytes above which the container is killed.
func (m Machine) MaxMemory() int64 {
	if m.Settings == nil {
		return m.Memory
	}
	return m.Settings.MaxMemory(m.Resources)
}

// describeAttempt records what the new attempt runs on, and which tasks.
func (r *Record) describeAttempt() {
	const longestIndexes = 256
	attempt := r.Current()
	var machines []string
	for _, machine := range r.Spec.Machines(attempt.Placement) {
		if !slices.Contains(machines, machine.String()) {
			machines = append(machines, machine.String())
		}
	}
	attempt.Machine = strings.Join(machines, "; ")
	if len(r.Unfinished) <= longestIndexes {
		attempt.Indexes = r.Unfinished
	}
}
