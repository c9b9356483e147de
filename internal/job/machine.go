package job

import (
	"fmt"
	"math"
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
}

// FormatCPU writes thousandths of a CPU as a number of CPUs.
func FormatCPU(milli int64) string { return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64) }

// FormatCost writes an estimate in US dollars.
func FormatCost(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}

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

// charge estimates the cost of the attempt that has just ended. An array counts as fully parallel throughout.
// A pack's member pays for its share of the machine while it runs.
func (r *Record) charge() {
	attempt := r.Current()
	var hourly float64
	for role, machine := range r.Spec.Machines(attempt.Placement) {
		hourly += machine.HourlyCost * float64(r.Spec.AtOnce(role, r.Unfinished.Len()))
	}
	if r.IsMember() {
		hourly /= float64(r.Spec.Packing.Parallel)
	}
	microdollars := func(usd float64) float64 { return math.Ceil(usd*1e6-1e-6) / 1e6 }
	if _, ran := attempt.Durations(attempt.FinishedAt); hourly*ran.Hours() > 0 {
		attempt.EstimatedCost = microdollars(hourly * ran.Hours())
		r.EstimatedCost = microdollars(r.EstimatedCost + attempt.EstimatedCost)
	}
}
