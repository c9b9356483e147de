package policy

import (
	"encoding/json"
	"slices"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
)

// QueuesOf returns the queues that an action on a record reaches: its own, and those of a pipeline's steps.
func QueuesOf(r *job.Record) []string {
	// The request is not validated again, so that stricter rules of a later version cannot hide its steps.
	var stored request.Request
	if json.Unmarshal(r.Request, &stored.Request) != nil {
		return []string{r.Queue}
	}
	return append(stored.Queues(), r.Queue)
}

// InheritCancel gives a new record the cancel that waited under its id, if that came from a topic which
// may cancel the job. A rejection keeps any cancel, for the request that corrects it.
func InheritCancel(cfg *config.Config, record, holder *job.Record) {
	record.CancelRequested, record.EarlyCancelQueues = holder.CancelRequested, nil
	switch {
	case !holder.CancelRequested:
	case record.Spec == nil:
		record.EarlyCancelQueues = holder.EarlyCancelQueues
	default:
		restricted := cfg.Restricted(QueuesOf(record))
		record.CancelRequested = len(restricted) == 0 ||
			len(restricted) == 1 && slices.Contains(holder.EarlyCancelQueues, restricted[0])
	}
}
