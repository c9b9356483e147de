package job

import (
	"encoding/json"
	"time"

	"github.com/chutejobs/chute/api"
)

// Receipt keeps what no job's record says about a request: what a job file held,
// that a rejection was replaced, or the answer to a sender. It is written once.
type Receipt struct {
	// JobID is the record that answers the request.
	JobID string `json:"jobId,omitempty"`
	// Request and Digest are the request as it was parsed.
	Request json.RawMessage `json:"request,omitempty"`
	Digest  string          `json:"digest,omitempty"`
	// Reason and Message are set if the request cannot run.
	Reason  api.Reason `json:"reason,omitempty"`
	Message string     `json:"message,omitempty"`
	// ExpireAt is when the receipt may be deleted.
	ExpireAt time.Time `json:"expireAt"`
}
