package job

import "time"

// AgentFolder is the folder of the work bucket that holds the agent's programs.
const AgentFolder = "agent/"

// Agent says where a job's containers find Chute's agent, and what it does for them.
type Agent struct {
	// Bucket is the installation's work bucket.
	Bucket string `json:"bucket"`
	// Programs names the agent's object in that bucket, by architecture: amd64 and arm64.
	Programs map[string]string `json:"programs"`
	// Copy has inputs and outputs copied, and not mounted.
	Copy bool `json:"copy,omitempty"`
	// Workdir is an archive, which is unpacked where the command starts.
	Workdir *Object `json:"workdir,omitempty"`
}

// Packing is how a job shares a machine. Its spec's machines are those of a whole pack.
type Packing struct {
	Size     int           `json:"size"`
	Wait     time.Duration `json:"wait"`
	Parallel int           `json:"parallel"`
}

// Pack is what a pack's own record adds to the spec that its members have in common.
type Pack struct {
	// Members are in the order in which they start.
	Members []string `json:"members"`
	// Manifest is the SHA-256 of the manifest, which also gives its name.
	Manifest string `json:"manifest"`
}
