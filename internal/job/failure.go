package job

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/chutejobs/chute/api"
)

// TaskFailure is the failure of one task or replica.
type TaskFailure struct {
	// Position is -1 if the backend no longer knows which of the role's containers failed.
	Role, Position int
	api.Outcome
	// At is zero if the backend does not say when it failed.
	At time.Time
}

// DecisiveFailure returns the failure that decides the attempt's retry, whatever their order.
// In an array that is the hardest to fix. In a group it is the likely cause: the replicas
// that lose a peer exit later, with an error of their own.
func (r Run) DecisiveFailure(failures []TaskFailure) TaskFailure {
	return slices.MinFunc(failures, func(a, b TaskFailure) int {
		order := cmp.Compare(r.Spec.Retry.difficulty(b.Outcome), r.Spec.Retry.difficulty(a.Outcome))
		if r.Spec.Array == nil {
			order = cmp.Or(cmp.Compare(difficulties[a.Reason], difficulties[b.Reason]), earlierFirst(a.At, b.At))
		}
		return cmp.Or(order, cmp.Compare(exitCodeOf(b.Outcome), exitCodeOf(a.Outcome)),
			cmp.Compare(a.Role, b.Role), cmp.Compare(a.Position, b.Position))
	})
}

// difficulties ranks failures, from the likeliest cause of others to the hardest to fix.
var difficulties = map[api.Reason]int{
	api.ReasonPreempted: 1, api.ReasonInfrastructure: 2, api.ReasonOutOfMemory: 3,
	api.ReasonDiskFull: 4, api.ReasonExitCode: 5, api.ReasonTimeout: 6,
}

// difficulty puts a full disk, and an exit code that the request does not retry, above all else.
func (r Retry) difficulty(o api.Outcome) int {
	unlisted := o.Reason == api.ReasonExitCode && len(r.ExitCodes) > 0 && !slices.Contains(r.ExitCodes, exitCodeOf(o))
	if unlisted || o.Reason == api.ReasonDiskFull {
		return len(difficulties) + 1
	}
	return difficulties[o.Reason]
}

// earlierFirst puts an unknown time last.
func earlierFirst(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// AttemptOutcome returns the attempt's outcome, given its decisive failure and how many of an array's tasks failed.
// The message names the task, which is how DecisiveTask finds it again.
func (r Run) AttemptOutcome(cause TaskFailure, failedTasks int) api.Outcome {
	outcome := cause.Outcome
	if name := r.TaskName(cause.Role, cause.Position); name != "" && cause.Position >= 0 {
		outcome.Message = name + ": " + outcome.Message
	}
	if r.Spec.Array != nil {
		// The wording is fixed, even for one task, since records of every release are read back by it.
		outcome.Message = fmt.Sprintf("%d of %d tasks failed; %s", failedTasks, r.Indexes.Len(), outcome.Message)
	}
	return outcome
}

// decisiveTask matches the start of a message from AttemptOutcome.
var decisiveTask = regexp.MustCompile(`^(?:\d+ of \d+ tasks failed; )?([a-z][a-z0-9-]*)-(\d+): `)

// DecisiveTask returns the task or replica that decided the attempt's failure, if one did.
func (r Run) DecisiveTask() (role, position int, ok bool) {
	match := decisiveTask.FindStringSubmatch(r.Attempt.Message)
	if match == nil {
		return 0, 0, false
	}
	number, _ := strconv.Atoi(match[2]) // They are digits.
	if r.Spec.Array != nil {
		position, ok = slices.BinarySearch(r.Indexes.List(), number)
		return 0, position, ok
	}
	role = slices.IndexFunc(r.Spec.Roles, func(role Role) bool { return role.Title() == match[1] })
	return role, number, role >= 0
}

// TailTask returns the task or replica to take the log's end from: the one asked for, or else the one that decided a failure.
func (r Run) TailTask() (role, position int, ok bool) {
	if r.TailOf != nil {
		return 0, *r.TailOf, true
	}
	return r.DecisiveTask()
}
