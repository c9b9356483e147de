package job

import (
	"fmt"
	"time"
)

// MayAbandon reports whether the job waits for a word from its backend, which
// never comes if that backend is gone.
func (r *Record) MayAbandon() bool {
	return r.Owed.CleanUp || r.NeedsObservation()
}

// Abandon returns the record of a job whose backend is given up. The job ends
// as Lost if it has not ended, and holds nothing of its queue.
func Abandon(record Record, now time.Time) Record {
	r := record.clone()
	r.Abandoned = true
	if attempt := r.Current(); !r.State.Terminal() {
		message := fmt.Sprintf("abandoned on request, as %s does not answer; %s may still run there",
			attempt.Target, attempt.BackendName)
		r.end(Failed, Outcome{Reason: ReasonLost, Message: message}, now)
	}
	left := r.Owed
	left.CleanUp = false
	return Settle(r, left, now)
}
