package quota

import "github.com/chutejobs/chute/internal/job"

// Oversize is an amount of a resource that is, or was, more than a queue's whole limit.
type Oversize struct {
	Queue, Resource string
	Amount          int64
}

// OversizeJob is a waiting job that its queue cannot admit until a limit is raised.
type OversizeJob struct {
	Oversize
	Record job.Record
}

// OversizeJob says why a job got the verdict Skip.
func (l Limits) OversizeJob(record job.Record) OversizeJob {
	claim := record.Claim()
	resource, _ := l.short(claim, nil, claim.Resources())
	return OversizeJob{Oversize{Queue: record.Queue, Resource: resource, Amount: claim[resource]}, record}
}
