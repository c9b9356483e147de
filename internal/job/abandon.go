package job

import (
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
)

// MayAbandon reports whether the job waits for an answer from its backend, which
// never comes if that backend is gone.
func (r *Record) MayAbandon() bool {
	return r.Outbox.CleanUp && !r.IsMember() || r.NeedsObservation()
}

// Abandon returns the record of a job whose backend is given up. The job ends
// as Lost if it has not ended, and holds nothing of its queue.
func Abandon(record Record, now time.Time, retention time.Duration) Record {
	r := record.clone()
	r.Abandoned = true
	if attempt := r.Current(); !r.State.Terminal() {
		message := fmt.Sprintf("abandoned on request, as %s does not answer; %s may still run there",
			attempt.Target, attempt.BackendName)
		r.end(api.Failed, api.Outcome{Reason: api.ReasonLost, Message: message}, now)
	}
	left := r.Outbox
	left.CleanUp = false
	return Finalize(r, left, now, retention)
}
