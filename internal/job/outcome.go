package job

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/api"
)

// Exited is the outcome of a program that ended by itself.
func Exited(code int) api.Outcome {
	if code == 0 {
		return api.Outcome{Reason: api.ReasonCompleted, Message: "finished with exit code 0", ExitCode: &code}
	}
	return api.Outcome{Reason: api.ReasonExitCode, Message: fmt.Sprintf("failed with exit code %d", code), ExitCode: &code}
}

// OutOfMemory is the outcome of a program that was killed for using more than this many bytes.
func OutOfMemory(limit int64) api.Outcome {
	return api.Outcome{
		Reason:   api.ReasonOutOfMemory,
		Message:  "killed for using more than its " + FormatBytes(limit) + " of memory",
		ExitCode: new(137),
	}
}

// TimedOut is the outcome of a program that was stopped at its timeout.
func TimedOut(timeout time.Duration) api.Outcome {
	return api.Outcome{Reason: api.ReasonTimeout, Message: "still running after its timeout of " + FormatDuration(timeout)}
}

// exitCodeOf returns the exit code, or 0 if there is none.
func exitCodeOf(o api.Outcome) int {
	if o.ExitCode == nil {
		return 0
	}
	return *o.ExitCode
}

func clipped(o api.Outcome) api.Outcome {
	o.Message = clip(o.Message, maxDetailSize)
	return o
}

// FormatBytes writes an amount of memory or storage for people.
func FormatBytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
