package api

// Request asks for one run of a container. Its JSON form is what a job file or a message holds.
type Request struct {
	// The readable start of the job id. The default is "job", or the rule's name.
	Name string `json:"name,omitempty"`
	// The idempotency key: requests with the same name and key are one job.
	Key string `json:"key,omitempty"`
	// The container image, such as docker.io/library/alpine:3. Every job needs one.
	Image string `json:"image,omitempty"`
	// Replaces the image's ENTRYPOINT. Each item is one word; no shell reads them.
	Command []string `json:"command,omitempty"`
	// Replaces the image's CMD.
	Args []string `json:"args,omitempty"`
	// A script, run by its #! line, or else by Bash or sh with -e and pipefail. It excludes command and args.
	Script string `json:"script,omitempty"`
	// Environment variables.
	Env map[string]string `json:"env,omitempty"`
	// Variables that hold secrets, each given by its name in the configuration.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Variables that hold read-only paths, each to a gs:// object or, ending in /, a folder.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Variables that hold writable paths, each to a gs:// object or, ending in /, a folder.
	Outputs map[string]string `json:"outputs,omitempty"`
	// Counts an output that is older than the job as written, for a program that skips work that is done.
	ReuseOutputs bool `json:"reuseOutputs,omitempty"`
	// How the job gets its files: mount, which is the default, or copy, which allows wildcards.
	Staging Staging `json:"staging,omitempty" jsonschema:"enum=mount,enum=copy"`
	// A .tar.gz archive, as gs://BUCKET/OBJECT#sha256=DIGEST. The command starts in a writable folder with its content.
	// The command line also takes a local folder, relative to the request's file, and sends a snapshot of it.
	Workdir string `json:"workdir,omitempty"`
	// What the container needs.
	Resources Resources `json:"resources,omitzero"`
	// Targets from the configuration, in order of preference. The default is all of them.
	Targets []string `json:"targets,omitempty"`
	// The queue that admits the job. The default is "default".
	Queue string `json:"queue,omitempty"`
	// From 0 to 99. A queue admits higher priorities first.
	Priority int `json:"priority,omitempty" jsonschema:"minimum=0,maximum=99"`
	// The ids of jobs that must succeed before this one starts.
	After []string `json:"after,omitempty" jsonschema:"maxItems=1000"`
	// The longest that one attempt may run, such as 90m or 2d. Waiting does not count. The default is 24h.
	Timeout Duration `json:"timeout,omitempty"`
	// The longest from submission to running, after which the next target is tried. The default is 15m, or 24h on the last target.
	StartDeadline Duration `json:"startDeadline,omitempty"`
	// Which failures earn another attempt.
	Retry Retry `json:"retry,omitzero"`
	// Runs the job as many independent tasks. It excludes roles.
	Array *Array `json:"array,omitempty"`
	// Runs the job as cooperating replicas, by role.
	Roles map[string]Role `json:"roles,omitempty"`
	// Lets the job share a machine with others like it. It excludes array and roles.
	Pack *Pack `json:"pack,omitempty"`
	// Makes the request a pipeline, which runs its steps for each of these items.
	Each *Each `json:"each,omitempty"`
	// Makes the request a pipeline of these steps, by name. The other fields are then every step's defaults.
	Steps map[string]Step `json:"steps,omitempty"`
	// Settings that are used on Batch targets only.
	Batch Batch `json:"batch,omitzero"`
	// Settings that are used on GKE targets only.
	GKE GKE `json:"gke,omitzero"`
	// Kept verbatim on the job, and sent as label_<key> attributes of its completion event.
	Labels map[string]string `json:"labels,omitempty"`
}

// Staging is how a job gets its inputs and outputs.
type Staging string

// The kinds of staging.
const (
	// StagingMount shows the buckets to the job as folders.
	StagingMount Staging = "mount"
	// StagingCopy downloads the inputs first, and uploads the outputs once the program has succeeded.
	StagingCopy Staging = "copy"
)

// Resources is what one container needs.
type Resources struct {
	// A preset, such as small, medium or small-gpu. The other fields override it.
	Size string `json:"size,omitempty"`
	// CPUs, such as 8, 0.5 or 500m. The default is 1.
	CPU CPU `json:"cpu,omitempty"`
	// Memory with a unit, such as 32Gi or 32GB. The default is 2Gi.
	Memory Bytes `json:"memory,omitempty"`
	// Room for files in /tmp, such as 200Gi.
	Disk Bytes `json:"disk,omitempty"`
	// GPUs or a TPU slice, such as l4, a100-80gb:8, v5e-8 or v6e-4x4.
	Accelerator Accelerator `json:"accelerator,omitempty"`
	// Runs on Spot machines, which are cheap and can be taken away.
	Spot bool `json:"spot,omitempty"`
}

// Accelerator names some GPUs or a TPU slice, such as "l4", "a100-80gb:8" or "v5e-8".
type Accelerator string

// Retry says which failures earn further attempts.
type Retry struct {
	// Further attempts after the program's own failures. The default is none.
	Failures int `json:"failures,omitempty"`
	// The only exit codes that count as such failures.
	ExitCodes []int `json:"exitCodes,omitempty"`
	// Further attempts after preemptions and infrastructure faults. The default is 3.
	Preemptions *int `json:"preemptions,omitempty"`
	// When those are spent, tries once more without Spot.
	OnDemand bool `json:"onDemand,omitempty"`
	// Multiplies memory after the program has run out of it. The default is 2.
	MemoryFactor float64 `json:"memoryFactor,omitempty"`
	// The most memory to try. Without it, memory does not grow.
	MaxMemory Bytes `json:"maxMemory,omitempty"`
	// Further exit codes by which the program says that it ran out of memory.
	MemoryExitCodes []int `json:"memoryExitCodes,omitempty"`
}
