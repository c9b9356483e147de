package display

import (
	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Reason returns a job's reason, or nothing if that only repeats its state.
func Reason(r *job.Record) api.Reason {
	if string(r.Reason) == string(r.State) {
		return ""
	}
	return r.Reason
}

// Deadline says what happens at a job's deadline, and when that is. It is empty if there is none.
func Deadline(r *job.Record) string {
	at := Clock(r.Deadline)
	switch {
	case r.Deadline.IsZero() || r.State.Terminal():
		return ""
	case r.State == api.Restarting:
		return "It runs again at " + at + "."
	case r.LacksManifest():
		return "It fails unless it is packed by " + Clock(r.DueAt) + "."
	case r.AwaitsPack():
		return "Its pack closes, full or not, at " + at + "."
	case r.Reason == api.ReasonStorageUnavailable:
		return "Chute stops waiting for Cloud Storage at " + at + "."
	case r.State == api.Stopping:
		return "It fails as lost unless it is seen to stop by " + at + "."
	case r.InPack() != "":
		return "Its pack is stopped if it has got no further by " + at + "."
	case r.State == api.Queued:
		return "It fails unless every job that it waits for has been submitted by " + at + "."
	case r.State == api.Running && r.Tasks != nil:
		return "It is stopped unless a task starts or ends by " + at + "."
	case r.State == api.Running:
		return "It times out at " + at + "."
	}
	return "This attempt is given up unless it starts by " + at + "."
}
