package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// Job is a job as its owner sees it.
type Job struct {
	Summary
	// Request is the request as parsed, before defaults.
	Request json.RawMessage `json:"request,omitempty"`
	// LogTail is the end of the output of the last attempt that failed.
	LogTail string `json:"logTail,omitempty"`
	// RetriedAs is the latest job that runs this one again.
	RetriedAs string `json:"retriedAs,omitempty"`
	// Abandoned is set if Chute was told to give up stopping the last attempt, which may still run.
	Abandoned bool `json:"abandoned,omitempty"`
}

// Summary is a job without its private values: the body of its completion event.
type Summary struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Key      string            `json:"key,omitempty"`
	State    State             `json:"state"`
	Reason   Reason            `json:"reason"`
	Message  string            `json:"message"`
	ExitCode *int              `json:"exitCode,omitempty"`
	Queue    string            `json:"queue"`
	Labels   map[string]string `json:"labels,omitempty"`
	Source   Source            `json:"source"`
	// SubmittedBy is who the sender of the request said that it was. It is not verified.
	SubmittedBy string `json:"submittedBy,omitempty"`
	// ConflictsWith is the job that already has this name and key, with other content.
	ConflictsWith string `json:"conflictsWith,omitempty"`
	// Deadline is when the present state ends at the latest: the job then runs again, joins a pack, or is given up.
	Deadline time.Time           `json:"deadline,omitzero"`
	Warnings []string            `json:"warnings,omitempty"`
	Attempts []Attempt           `json:"attempts"`
	History  []Transition        `json:"history"`
	Outputs  map[string]Location `json:"outputs,omitempty"`
	// Tasks is the progress of an array, over all attempts.
	Tasks *Tasks `json:"tasks,omitempty"`
	// Roles counts the replicas of each role in the latest attempt.
	Roles map[string]Counts `json:"roles,omitempty"`
	// Pipeline, Step and Item say which part of a pipeline the job is. Item is empty if the step runs once.
	Pipeline string `json:"pipeline,omitempty"`
	Step     string `json:"step,omitempty"`
	Item     string `json:"item,omitempty"`
	// Steps is the progress of a pipeline, by step.
	Steps map[string]StepCounts `json:"steps,omitempty"`
	// Failures has up to 20 of the jobs for which a pipeline fails.
	Failures []StepFailure `json:"failures,omitempty"`
	// EstimatedCost is the sum over the attempts, or over a pipeline's jobs, in US dollars.
	EstimatedCost float64 `json:"estimatedCostUsd,omitempty"`
	// RetryOf is the job that this one runs again.
	RetryOf string `json:"retryOf,omitempty"`
	// Result is the content of the output file named RESULT.
	Result json.RawMessage `json:"result,omitempty"`
	// Truncated is set on an event that left details out to stay within its size limit.
	Truncated  bool      `json:"truncated,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Current returns the latest attempt, or nil before the first.
func (s *Summary) Current() *Attempt {
	if len(s.Attempts) == 0 {
		return nil
	}
	return &s.Attempts[len(s.Attempts)-1]
}

// Attempt is one launch of a job: one object on one backend.
type Attempt struct {
	Number int `json:"number"`
	Placement
	BackendName string `json:"backendName"`
	BackendUID  string `json:"backendUid,omitempty"`
	// Machine says what each task or replica ran on.
	Machine string `json:"machine,omitempty"`
	// Indexes are the tasks of an array that the attempt ran, unless they are too scattered to list.
	Indexes Indexes `json:"indexes,omitempty"`
	// EstimatedCost is the running time at list prices, in US dollars. It is absent where no price is known.
	EstimatedCost float64 `json:"estimatedCostUsd,omitempty"`
	// Pack is the pack in which the attempt shared a machine. BackendName is then the shared object's.
	Pack string `json:"pack,omitempty"`
	// Usage is measured for a job that runs under Chute's agent.
	Usage *Usage `json:"usage,omitempty"`
	// Outcome is empty until it is known how the attempt ends, which can be before it has stopped.
	Outcome
	SubmittedAt time.Time `json:"submittedAt"`
	StartedAt   time.Time `json:"startedAt,omitzero"`
	// FinishedAt is set once the attempt is known to have stopped.
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Durations returns how long the attempt has waited for a machine, and how long it has run.
func (a Attempt) Durations(now time.Time) (waited, ran time.Duration) {
	end := cmp.Or(a.FinishedAt, now)
	start := cmp.Or(a.StartedAt, end)
	return max(start.Sub(a.SubmittedAt), 0), max(end.Sub(start), 0)
}

// Usage is what an attempt's program used. Of several tasks or replicas it is the highest peak, and the sum of the times.
type Usage struct {
	PeakMemory int64   `json:"peakMemoryBytes"`
	CPUSeconds float64 `json:"cpuSeconds"`
}

// Placement says where and in which shape an attempt runs.
type Placement struct {
	Target string `json:"target"`
	Variant
}

// Variant tells a job's shapes apart. The zero value is the job as requested.
type Variant struct {
	// MemoryStep counts the times that memory has been multiplied after running out.
	MemoryStep int `json:"memoryStep,omitempty"`
	// OnDemand is set on the last-resort shape of a job that asked for Spot.
	OnDemand bool `json:"onDemand,omitempty"`
}

// Outcome is how an attempt ends. The zero value means that this is not known yet.
type Outcome struct {
	Reason   Reason `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
}

// IsFailure reports whether the attempt is known to end badly, and not on request.
func (o Outcome) IsFailure() bool {
	return o.Reason != "" && o.Reason != ReasonCompleted && o.Reason != ReasonCancelled
}

// Transition is a change of state, or of the reason for a wait.
type Transition struct {
	State   State     `json:"state"`
	Reason  Reason    `json:"reason"`
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// Counts is the progress of a set of tasks or replicas.
type Counts struct {
	Active    int `json:"active"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
}

func (c Counts) String() string {
	return fmt.Sprintf("%d running, %d succeeded, %d failed", c.Active, c.Succeeded, c.Failed)
}

// Tasks is the progress of an array.
type Tasks struct {
	Count int `json:"count"`
	Counts
	// FailedIndexes lists ranges, such as "3,7-9". A very long list ends in an ellipsis.
	FailedIndexes string `json:"failedIndexes,omitempty"`
}
