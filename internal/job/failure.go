package job

import "fmt"

// TaskFailure is the failure of one task or replica.
type TaskFailure struct {
	Role, Position int
	Outcome
}

// Weightiest returns the failure that decides an attempt's retry. In an array
// that is the hardest to mend. In a group it is the likely cause: the replicas
// that lose a peer exit with an error of their own.
func Weightiest(failures []TaskFailure, inArray bool) TaskFailure {
	weight := func(f TaskFailure) int {
		w := map[Reason]int{ReasonPreempted: 1, ReasonInfrastructure: 2, ReasonOutOfMemory: 3, ReasonExitCode: 4, ReasonTimeout: 5}[f.Reason]
		if inArray {
			return w
		}
		return -w
	}
	chosen := failures[0]
	for _, f := range failures {
		if weight(f) > weight(chosen) {
			chosen = f
		}
	}
	return chosen
}

// Blame returns the attempt's outcome, given the failure that decides it and how many of an array's tasks failed.
func (r Run) Blame(cause TaskFailure, failedTasks int) Outcome {
	outcome := cause.Outcome
	if name := r.TaskName(cause.Role, cause.Position); name != "" && cause.Position >= 0 {
		outcome.Message = name + ": " + outcome.Message
	}
	if r.Spec.Array != nil {
		outcome.Message = fmt.Sprintf("%d of %d tasks failed; %s", failedTasks, r.Indexes.Len(), outcome.Message)
	}
	return outcome
}
