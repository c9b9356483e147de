package api

// Array runs a job as many tasks. Each finds its number in CHUTE_TASK_INDEX.
type Array struct {
	// How many tasks there are. It excludes tasks.
	Count int `json:"count,omitempty"`
	// The most tasks that run at once. The default, and 0, is all of them, up to 5,000.
	Parallelism int `json:"parallelism,omitempty"`
	// Each task's own variables.
	Tasks []Task `json:"tasks,omitempty"`
	// In place of tasks, an object in the work bucket with a line of JSON for each of count tasks. `--tasks` writes it.
	Table string `json:"table,omitempty"`
}

// Task is what one task adds to the job's variables.
type Task struct {
	// Environment variables.
	Env map[string]string `json:"env,omitempty"`
	// Variables that hold read-only paths.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Variables that hold writable paths.
	Outputs map[string]string `json:"outputs,omitempty"`
	// Kept with the task in the job's request, to tell it from the others.
	Labels map[string]string `json:"labels,omitempty"`
}

// Role is a set of replicas. What it leaves out is the job's.
type Role struct {
	// How many replicas there are. The default is 1.
	Replicas *int `json:"replicas,omitempty"`
	// On Kubernetes, a replica that is preempted or loses its node runs again while the others go on.
	// Losing rank 0 still restarts the group.
	RestartAlone bool `json:"restartAlone,omitempty"`
	// Replaces the job's image.
	Image string `json:"image,omitempty"`
	// Replaces the job's command or script.
	Command []string `json:"command,omitempty"`
	// Replaces the job's args.
	Args []string `json:"args,omitempty"`
	// Replaces the job's script, or its command and args.
	Script string `json:"script,omitempty"`
	// Adds to the job's variables.
	Env map[string]string `json:"env,omitempty"`
	// Replaces all of the job's resources.
	Resources *Resources `json:"resources,omitempty"`
}

// Pack lets short jobs share machines. Each keeps its own id, state, log, retries and completion event.
type Pack struct {
	// The most jobs in a pack, up to 1,000. The default is 200.
	Size int `json:"size,omitempty"`
	// The longest that a job waits for its pack to fill. The default is 60s.
	Wait Duration `json:"wait,omitempty"`
	// How many jobs run at once, on a machine with that many times the resources. The default is 1.
	Parallel int `json:"parallel,omitempty"`
}
