package batch

import (
	"fmt"

	"github.com/chutejobs/chute/internal/job"
)

// Target is a region of Google Batch, with what the operator and the request say about its machines.
type Target struct {
	Region            string   `json:"region"`
	Locations         []string `json:"locations,omitempty"`
	Network           string   `json:"network,omitempty"`
	Subnetwork        string   `json:"subnetwork,omitempty"`
	NoExternalAddress bool     `json:"noExternalAddress,omitempty"`
	ServiceAccount    string   `json:"serviceAccount,omitempty"`
	ContainerOptions  string   `json:"containerOptions,omitempty"`
	NetworkTags       []string `json:"networkTags,omitempty"`
	BootImage         string   `json:"bootImage,omitempty"`
	// MountOptions are gcsfuse's, each as NAME=VALUE.
	MountOptions []string `json:"mountOptions,omitempty"`
}

// VM is a machine on Batch. A template excludes all but the drivers.
type VM struct {
	Type     string `json:"type,omitempty"`
	Template string `json:"template,omitempty"`
	// AttachedGPU is the GPU's name if the machine type does not imply it.
	AttachedGPU    string `json:"attachedGpu,omitempty"`
	InstallDrivers bool   `json:"installDrivers,omitempty"`
	BootDiskGB     int64  `json:"bootDiskGb,omitempty"`
	ScratchType    string `json:"scratchType,omitempty"`
	ScratchGB      int64  `json:"scratchGb,omitempty"`
	MinCPUPlatform string `json:"minCpuPlatform,omitempty"`
	FlexStart      bool   `json:"flexStart,omitempty"`
	Reservation    string `json:"reservation,omitempty"`
}

// TargetOf returns the settings of a Batch target.
func TargetOf(target job.Target) *Target { return target.Settings.(*Target) }

// VMOf returns the settings of a machine on a Batch target.
func VMOf(machine job.Machine) *VM { return machine.Settings.(*VM) }

// Kind implements job.TargetSettings.
func (*Target) Kind() string { return Name }

// Format implements job.TargetSettings.
func (t *Target) Format() int {
	if len(t.NetworkTags) > 0 || t.BootImage != "" || len(t.MountOptions) > 0 {
		return 2
	}
	return 1
}

// WatchKey is empty, since Batch announces its changes on a topic.
func (*Target) WatchKey() string { return "" }

// ListKey implements job.ListableSettings. A listing covers a region.
func (t *Target) ListKey() string { return Name + "/" + t.Region }

// NodesKey is empty, since Batch makes machines as they are needed.
func (*Target) NodesKey() string { return "" }

// Kind implements job.MachineSettings.
func (*VM) Kind() string { return "vm" }

// Format implements job.MachineSettings.
func (*VM) Format() int { return 1 }

// MaxMemory implements job.MachineSettings.
func (*VM) MaxMemory(requested job.Resources) int64 { return requested.Memory }

// Describe implements job.MachineSettings.
func (vm *VM) Describe(requested job.Resources) string {
	if vm.Template != "" {
		return "template " + vm.Template
	}
	text := vm.Type
	if vm.AttachedGPU != "" {
		text += fmt.Sprintf(" with %d %s", requested.Accelerator.Count, requested.Accelerator.Type)
	}
	return text + requested.SpotNote()
}
