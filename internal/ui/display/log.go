package display

import (
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// LogLag is how long after a job's end its last lines may still arrive.
const LogLag = time.Minute

// EmptyLog says what it means that an attempt's log is empty. The number is 0 if there is no attempt.
func EmptyLog(r *job.Record, number int) string {
	if number == 0 && r.State.Terminal() {
		return "The job never ran, so it has no output."
	}
	if number == 0 {
		return "No output so far."
	}
	attempt := r.Attempts[number-1]
	isOver := r.State.Terminal() || !attempt.FinishedAt.IsZero()
	switch {
	case !isOver && attempt.Pack != "":
		return "A job in a pack shows its output once it has ended."
	case !isOver:
		return "No output so far."
	case attempt.StartedAt.IsZero() && attempt.ExitCode == nil:
		return "This attempt was not seen to start, and has no output."
	case time.Since(attempt.FinishedAt) < LogLag:
		return "It ended without any output. Lines that are late can take a minute to arrive."
	}
	return "There is no output, or the target no longer keeps it."
}
