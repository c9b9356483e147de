package api

import (
	"strings"
)

// Batch holds the settings that only Batch targets use.
type Batch struct {
	// The machine types to choose the cheapest from: names or globs with commas between, such as "n2-*,c2-*". Or template://NAME for an instance template.
	MachineType string `json:"machineType,omitempty"`
	// The size of the boot disk. By default it has room for resources.disk.
	BootDisk Bytes `json:"bootDisk,omitempty"`
	// A disk of its own for /tmp.
	Scratch *Scratch `json:"scratch,omitempty"`
	// The oldest processor that will do, such as "Intel Ice Lake".
	MinCPUPlatform string `json:"minCpuPlatform,omitempty"`
	// Waits for discounted capacity that runs for up to 7 days. It excludes Spot and reservations.
	FlexStart bool `json:"flexStart,omitempty"`
	// The reservation to use, or none. By default any that matches is used.
	Reservation string `json:"reservation,omitempty"`
	// Whether Batch installs GPU drivers. The default is true for a job with GPUs.
	InstallGPUDrivers *bool `json:"installGpuDrivers,omitempty"`
}

// Template returns the instance template that MachineType names, if it names one.
func (b Batch) Template() (string, bool) { return strings.CutPrefix(b.MachineType, templatePrefix) }

// MachineTypes returns the names and globs in MachineType.
func (b Batch) MachineTypes() []string {
	return strings.FieldsFunc(strings.ToLower(b.MachineType), func(r rune) bool { return r == ',' || r == ' ' })
}

// NamesMachines reports whether MachineType has only exact names: no glob, and no template.
func (b Batch) NamesMachines() bool {
	_, isTemplate := b.Template()
	return !isTemplate && len(b.MachineTypes()) > 0 && !strings.ContainsAny(b.MachineType, "*?[")
}

// Scratch is a disk for /tmp.
type Scratch struct {
	// local-ssd, pd-ssd, pd-balanced, pd-standard or hyperdisk-balanced. The default is the balanced kind that the machine takes.
	Type string `json:"type,omitempty"`
	// The default is resources.disk. Local SSD is rounded up to a size that the machine takes.
	Size Bytes `json:"size,omitempty"`
}

const templatePrefix = "template://"

// GKE holds the settings that only GKE targets use.
type GKE struct {
	// Labels that the node must have.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Shares one GPU with other pods.
	GPUSharing *GPUSharing `json:"gpuSharing,omitempty"`
	// Uses one partition of a multi-instance GPU, such as 1g.5gb.
	GPUPartition string `json:"gpuPartition,omitempty"`
}

// GPUSharing is how pods share a GPU.
type GPUSharing struct {
	// time-sharing or mps. The default is time-sharing.
	Strategy string `json:"strategy,omitempty"`
	// The most pods on one GPU, from 2 to 48.
	Clients int `json:"clients" jsonschema:"required"`
}
