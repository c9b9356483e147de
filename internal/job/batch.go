package job

import "slices"

// BatchTarget is a region of Google Batch, with what the operator and the request say about its machines.
type BatchTarget struct {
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

func (s *Spec) needsFormat2OnBatch() bool {
	return slices.ContainsFunc(s.Targets, func(t Target) bool {
		b := t.Batch
		return b != nil && (len(b.NetworkTags) > 0 || b.BootImage != "" || len(b.MountOptions) > 0)
	})
}
