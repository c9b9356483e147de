// Package protocol holds what Chute and its agent tell each other through the work bucket:
// a Manifest says what to run, and a Report says how it went.
//
// Both are JSON, and only ever gain fields, since a job keeps its agent across a deployment.
// The package imports only the standard library, which keeps the agent small.
package protocol

import (
	"strconv"
	"time"
)

// The variables that tell the agent where its manifest is, and what its SHA-256 must be.
const (
	ManifestVariable = "CHUTE_MANIFEST"
	DigestVariable   = "CHUTE_MANIFEST_SHA256"
)

// DriverVariable may name a folder whose bin and lib64 the agent adds to a command's search paths.
const DriverVariable = "CHUTE_DRIVER_FOLDER"

// FailureCode is the exit code of an agent that has itself failed. It says why in a line that starts with "chute-agent:".
const FailureCode = 125

// NoRoomCode is the exit code of an agent whose pack's disk stays full. Some job is the cause, as when a machine is lost.
const NoRoomCode = 123

// Manifest is the work of one container. Every address in it is a gs:// URI.
type Manifest struct {
	// Jobs has one entry, unless Pack is set. A pack's jobs start in this order.
	Jobs []Job `json:"jobs"`
	Pack *Pack `json:"pack,omitempty"`
	// Workdir is unpacked into the folder where each command starts.
	Workdir *Object `json:"workdir,omitempty"`
	// BillingProjects says, by bucket, who pays for the calls to a requester-pays bucket.
	BillingProjects map[string]string `json:"billingProjects,omitempty"`

	// TaskVariable names the variable that has the backend's number for this task. Without it, the number is 0.
	TaskVariable string `json:"taskVariable,omitempty"`
	// Indexes are those of an array that this attempt runs, such as "0-3,7". Task number n runs the nth of them,
	// counted from 0, and the agent puts that in CHUTE_TASK_INDEX.
	Indexes string `json:"indexes,omitempty"`
	// Table has a line of JSON for each of an array's indexes: a Task.
	Table *Object `json:"table,omitempty"`
	// UsageFolder ends in a slash. The agent of a single job writes its Account there if it can, under UsageName.
	UsageFolder string `json:"usageFolder,omitempty"`
}

// UsageName names the object in the UsageFolder for the task with the backend's number.
func UsageName(task int) string { return strconv.Itoa(task) + ".json" }

// Account is what the agent of a single job says of its run.
type Account struct {
	Usage
	// Reason and Message are set if the agent could not copy a file, and so exits with FailureCode.
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Task is a row of a task table. It adds to the job's values, and replaces those of the same name.
type Task struct {
	Env     map[string]string `json:"env,omitempty"`
	Inputs  map[string]File   `json:"inputs,omitempty"`
	Outputs map[string]File   `json:"outputs,omitempty"`
}

// Object is an object whose content is known.
type Object struct {
	URI string `json:"uri"`
	// SHA256 is in hexadecimal. It is empty if the request gave none.
	SHA256 string `json:"sha256,omitempty"`
}

// Job is one run of a command.
type Job struct {
	ID      string   `json:"id"`
	Attempt int      `json:"attempt"`
	Command []string `json:"command,omitempty"`
	// ShellArguments, after the words that Pack.PrintShell prints, do the same as Command with fewer processes.
	ShellArguments []string `json:"shellArguments,omitempty"`
	// Env adds to the agent's own variables, which include the job's secrets.
	Env map[string]string `json:"env,omitempty"`
	// Inputs are downloaded before the command starts, and Outputs are uploaded if it exits with 0.
	// Both are keyed by the variable that gets the local path.
	Inputs  map[string]File `json:"inputs,omitempty"`
	Outputs map[string]File `json:"outputs,omitempty"`
	// ReuseOutputs lets an object that exists stand for an output that the command did not write.
	ReuseOutputs bool `json:"reuseOutputs,omitempty"`
}

// File is an object, or a folder if its URI ends in a slash.
type File struct {
	URI string `json:"uri"`
	// Generation, unless 0, is the only version of an input that will do.
	Generation int64 `json:"generation,omitempty,string"`
	// Wildcard is set if each * in the last part of the name stands for any text without a slash.
	Wildcard bool `json:"wildcard,omitempty"`
}

// Pack says how jobs share the container.
type Pack struct {
	ID string `json:"id"`
	// Bucket is the work bucket, which has the pack's reports and cancels.
	Bucket   string `json:"bucket"`
	Parallel int    `json:"parallel"`
	// PrintShell is a command that prints the start of a shell's command line, or nothing.
	PrintShell []string `json:"printShell,omitempty"`
	// RunFor is how long the container may run. After the first few, a job starts only if its timeout ends within that.
	RunFor time.Duration `json:"runFor"`
	// Timeout, Memory, Disk and GPUs are those of each job. Memory and Disk are in bytes, and Disk is 0 if unstated.
	Timeout time.Duration `json:"timeout"`
	Memory  int64         `json:"memory"`
	Disk    int64         `json:"disk,omitempty"`
	GPUs    int           `json:"gpus,omitempty"`
}

// CancelsFolder is where Chute cancels a pack's jobs, each with an empty object that is named by the job's id.
func CancelsFolder(pack string) string { return "manifests/" + pack + "/cancels/" }
