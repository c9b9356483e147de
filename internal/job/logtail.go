package job

import (
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// KeepLogTail stores as much of the end of a log as a record has room for.
func (r *Record) KeepLogTail(log string) {
	// A job may print a secret, and Chute cannot mask a value that it never sees.
	if r.Spec != nil && slices.ContainsFunc(r.Spec.Targets, func(t Target) bool { return len(t.Secrets) > 0 }) {
		return
	}
	r.LogTail, r.LogTailEarly = strings.ToValidUTF8(log[max(0, len(log)-maxLogTailSize):], "\uFFFD"), true
}

const (
	// logDelay is how long the last lines may take to reach a backend's log.
	logDelay = time.Minute
	// logPatience is how long a log that cannot be read is tried again, as when many jobs fail at once and use up the quota.
	logPatience = time.Hour
)

// needsLogTailAgain reports whether the job ended with a failure whose log may have grown since it was read.
func (r *Record) needsLogTailAgain() bool {
	if !r.LogTailEarly || r.State != api.Failed || r.Abandoned {
		return false
	}
	last := r.Current()
	// Without the list of its tasks, an attempt's failed task cannot be found again.
	findable := r.Spec.Array == nil || last.Indexes != "" || r.LogTail == ""
	return last.IsFailure() && !last.StartedAt.IsZero() && findable
}

// RereadLogTail returns the record of a failed job after a later read of its log's end.
// The event is not held up for this, since it does not hold the log.
func RereadLogTail(record Record, log string, readErr error, now time.Time) Record {
	age := now.Sub(record.FinishedAt)
	if readErr != nil && age < logPatience {
		record.DueAt = now.Add(spread(record.ID, max(logDelay, troubleGap(age))))
		return record
	}
	// A backend may have dropped the log since.
	if readErr == nil && log != "" {
		record.KeepLogTail(log)
	}
	record.LogTailEarly, record.DueAt = false, time.Time{}
	return record
}
