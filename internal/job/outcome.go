package job

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Outcome is how an attempt ends. The zero value means that this is not known yet.
type Outcome struct {
	Reason   Reason `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
}

// Exited is the outcome of a program that ended by itself.
func Exited(code int) Outcome {
	if code == 0 {
		return Outcome{Reason: ReasonCompleted, Message: "finished with exit code 0", ExitCode: &code}
	}
	return Outcome{Reason: ReasonExitCode, Message: fmt.Sprintf("failed with exit code %d", code), ExitCode: &code}
}

// OutOfMemory is the outcome of a program that was killed for using more than this many bytes.
func OutOfMemory(limit int64) Outcome {
	return Outcome{Reason: ReasonOutOfMemory, Message: "killed for using more than its " + FormatBytes(limit) + " of memory", ExitCode: new(137)}
}

// TimedOut is the outcome of a program that was stopped at its timeout.
func TimedOut(timeout time.Duration) Outcome {
	return Outcome{Reason: ReasonTimeout, Message: "still running after its timeout of " + FormatDuration(timeout)}
}

// IsFailure reports whether the attempt is known to end badly, and not on request.
func (o Outcome) IsFailure() bool {
	return o.Reason != "" && o.Reason != ReasonCompleted && o.Reason != ReasonCancelled
}

// code is the exit code, or 0 if there is none.
func (o Outcome) code() int {
	if o.ExitCode == nil {
		return 0
	}
	return *o.ExitCode
}

func (o Outcome) clipped() Outcome {
	o.Message = clip(o.Message, maxDetailSize)
	return o
}

// FormatBytes writes an amount of memory or storage for people.
func FormatBytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
