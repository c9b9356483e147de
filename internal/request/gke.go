package request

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
