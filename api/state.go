package api

import (
	"slices"
)

// State is where a job stands.
type State string

// Terminal reports whether s is an end, which never changes.
func (s State) Terminal() bool {
	return slices.Contains([]State{Succeeded, Failed, Cancelled, Rejected}, s)
}

// The states. docs/guarantees.md has the diagram.
const (
	Queued     State = "Queued"
	Submitting State = "Submitting"
	Pending    State = "Pending"
	Running    State = "Running"
	Stopping   State = "Stopping"
	Restarting State = "Restarting"
	Succeeded  State = "Succeeded"
	Failed     State = "Failed"
	Cancelled  State = "Cancelled"
	Rejected   State = "Rejected"
)

// States lists every state, in the order of a job's life.
func States() []State {
	return []State{Queued, Submitting, Pending, Running, Stopping, Restarting, Succeeded, Failed, Cancelled, Rejected}
}

// Reason tells programs why a job is in its state.
type Reason string

// Reasons for the end of an attempt or a job.
const (
	ReasonCompleted        Reason = "Completed"
	ReasonExitCode         Reason = "ExitCode"
	ReasonOutOfMemory      Reason = "OutOfMemory"
	ReasonDiskFull         Reason = "DiskFull"
	ReasonPreempted        Reason = "Preempted"
	ReasonInfrastructure   Reason = "Infrastructure"
	ReasonTimeout          Reason = "Timeout"
	ReasonImagePull        Reason = "ImagePull"
	ReasonNoCapacity       Reason = "NoCapacity"
	ReasonLost             Reason = "Lost"
	ReasonBackendRefused   Reason = "BackendRefused"
	ReasonInputMissing     Reason = "InputMissing"
	ReasonOutputMissing    Reason = "OutputMissing"
	ReasonDependencyFailed Reason = "DependencyFailed"
	ReasonStepFailed       Reason = "StepFailed"
	ReasonCancelled        Reason = "Cancelled"
	ReasonInvalid          Reason = "Invalid"
	ReasonDenied           Reason = "Denied"
	ReasonKeyConflict      Reason = "KeyConflict"
)

// Reasons for the states before the end.
const (
	ReasonAccepted           Reason = "Accepted"
	ReasonDependencies       Reason = "Dependencies"
	ReasonExpanding          Reason = "Expanding"
	ReasonPaused             Reason = "Paused"
	ReasonOverBudget         Reason = "OverBudget"
	ReasonInLine             Reason = "InLine"
	ReasonPacking            Reason = "Packing"
	ReasonPacked             Reason = "Packed"
	ReasonLaunching          Reason = "Launching"
	ReasonScheduling         Reason = "Scheduling"
	ReasonSuspended          Reason = "Suspended"
	ReasonQuota              Reason = "Quota"
	ReasonStockOut           Reason = "StockOut"
	ReasonUnschedulable      Reason = "Unschedulable"
	ReasonScalingUp          Reason = "ScalingUp"
	ReasonPodRefused         Reason = "PodRefused"
	ReasonContainerSetup     Reason = "ContainerSetup"
	ReasonStarted            Reason = "Started"
	ReasonBackendUnavailable Reason = "BackendUnavailable"
	ReasonStorageUnavailable Reason = "StorageUnavailable"
)
