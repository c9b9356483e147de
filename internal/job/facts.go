package job

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// Phase is how far an attempt's objects have come on their backend.
type Phase string

// The phases.
const (
	// PhaseAbsent means that a direct read, not a cache, found no object.
	PhaseAbsent   Phase = "Absent"
	PhasePending  Phase = "Pending"
	PhaseRunning  Phase = "Running"
	PhaseStopping Phase = "Stopping"
	// PhaseEnded means that nothing of the attempt runs, or ever will.
	PhaseEnded Phase = "Ended"
)

// Live reports whether something runs, or could yet, that has not been told to stop.
func (p Phase) Live() bool { return p == PhasePending || p == PhaseRunning }

// Gone reports whether nothing of the attempt occupies its backend.
func (p Phase) Gone() bool { return p == PhaseAbsent || p == PhaseEnded }

// Observation is an attempt as its backend reports it.
type Observation struct {
	Phase Phase
	// Partial is set when the attempt takes several objects and some are absent.
	// Phase then describes the others.
	Partial bool
	UID     string
	// Wait says why a pending attempt does not run yet. ReasonImagePull means
	// that pulls are failing, not that one is under way.
	Wait Wait
	// Outcome is always set in PhaseEnded. In an earlier phase it says that the
	// attempt's outcome is decided and the rest of it should be stopped. An attempt
	// that was stopped before its program finished is never ReasonCompleted.
	Outcome api.Outcome
	// StartedAt and FinishedAt are zero when the backend does not say.
	StartedAt  time.Time
	FinishedAt time.Time
	// Counts is the progress of an array's tasks or of each role's replicas, by the
	// role's name. It is nil for a job of one container.
	Counts map[string]api.Counts
	// Done and Failed are an array's tasks as the backend numbers them. Before PhaseEnded they may be left out.
	Done, Failed api.Indexes
}

func (o *Observation) whole() bool { return o.Phase != PhaseAbsent && !o.Partial }

// Wait is the reason for a wait.
type Wait struct {
	Reason  api.Reason
	Message string
}

// Refusal is a backend's answer that it will not take an attempt, however often
// it is asked. Every other error of a backend counts as temporary.
type Refusal struct {
	// Reason is ReasonBackendRefused, or ReasonNoCapacity if the target can never fit the job.
	Reason  api.Reason
	Message string
	// Partial is set if the call had already created some of the attempt's objects.
	Partial bool
}

func (r *Refusal) Error() string { return r.Message }

// ErrNotSent is wrapped by the error of a launch that is certain to have created nothing,
// as when no connection could be made.
var ErrNotSent = errors.New("the backend could not be reached")

// Facts is what was read from outside for one decision.
type Facts struct {
	// ReadAt is a time before any of the reads began. A worker can be paused for
	// any length of time, so an absence holds for this moment, not for the present.
	ReadAt time.Time
	// Seen is the current attempt; nil if it was not read or could not be.
	Seen *Observation
	// BackendError is why a create call or a read failed, if the failure may be temporary.
	BackendError string
	// Refusal is the backend's answer to the create call just made, if it refused.
	Refusal *Refusal
	// Files is the check of the inputs or the outputs, whichever was needed.
	Files FileCheck
	// Accounts has those of NeededAccounts that could be read.
	Accounts map[int]protocol.Account
	// Limited is set if the job's queue has limits today.
	Limited bool
	// Hold is what keeps the job from beginning an attempt, if anything does.
	Hold         Hold
	Dependencies Dependencies
	// Withdrawn is set if a cancelled member is sure never to start in its pack.
	Withdrawn bool
	Pipeline  PipelineFacts
}

// FileCheck is what Cloud Storage says about a job's inputs or outputs.
type FileCheck struct {
	// Missing describes the first file that is not there or is too old, or an input that no job could read.
	Missing string
	// Tasks are those of an array that lack an output. Missing is then about the first of them.
	Tasks api.Indexes
	// Result is the content of the RESULT output.
	Result json.RawMessage
	// Warning says why a RESULT file was not used, or which output could not be seen.
	Warning string
	// Error is why the check could not be made, if the failure may be temporary.
	Error string
}

// NeedsInputs reports whether the next decision needs the inputs checked.
func (r *Record) NeedsInputs() bool {
	return r.State == api.Submitting && r.Launch.Calls == 0 && !r.CancelRequested
}

// NeedsObservation reports whether the next decision needs the current attempt observed.
func (r *Record) NeedsObservation() bool {
	if r.IsMember() || r.IsPipeline() {
		return false
	}
	return r.State == api.Submitting && r.Launch.Calls > 0 || r.State == api.Pending || r.State == api.Running ||
		r.State == api.Stopping
}

// outcome is how the current attempt ends. The first one recorded stands, unless
// the program finished its work before a stop reached it.
func (r *Record) outcome(seen *Observation) api.Outcome {
	recorded := r.Current().Outcome
	if recorded.Reason == "" || seen.whole() && seen.Outcome.Reason == api.ReasonCompleted {
		return seen.Outcome
	}
	return recorded
}
