package job

import (
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
)

// The exit codes that stand for SIGKILL, which the kernel sends to a process that is out of memory.
const (
	// exitKilled is 128+9, from container runtimes, shells and init programs.
	exitKilled = 137
	// exitChildKilled is -9 as a byte, from a launcher that exits with Python's code for its child.
	exitChildKilled = 247
)

// Exit returns the outcome of a role's container that its backend did not stop or take away.
// oomKilled says that the backend saw the kernel kill one of its processes for memory.
func (r Run) Exit(role, code int, oomKilled bool) api.Outcome {
	if !oomKilled && !r.Spec.meansOutOfMemory(code) {
		return Exited(code)
	}
	limit := r.Spec.JobMemory(r.Machines[role].MaxMemory())
	outcome := OutOfMemory(limit)
	if code != exitKilled {
		outcome.ExitCode = &code
		outcome.Message = fmt.Sprintf("ran out of its %s of memory, and ended with exit code %d", FormatBytes(limit), code)
	}
	return outcome
}

func (s *Spec) meansOutOfMemory(code int) bool {
	switch {
	case slices.Contains(s.Retry.MemoryExitCodes, code):
		return true
	case code != exitKilled && code != exitChildKilled:
		return false
	}
	// A request that asks to retry this very code must get a retry, with more memory or without.
	return !slices.Contains(s.Retry.ExitCodes, code) || s.memoryCanGrow()
}

func (s *Spec) memoryCanGrow() bool {
	_, ok := s.firstPlacement(0, api.Variant{MemoryStep: 1})
	return ok
}
