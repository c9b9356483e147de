package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// Errors that every store of records gives.
var (
	ErrNotFound = errors.New("no such job")
	// ErrConflict means that the record was created or changed by someone else.
	ErrConflict = errors.New("the job's record has changed")
)

// DefaultRetention is how long a record is kept once nothing is left to do, and so how
// long duplicates are recognised, unless the configuration says otherwise.
const DefaultRetention = 30 * 24 * time.Hour

// Arrival is a request as it came in, valid or not.
type Arrival struct {
	ID     string
	Name   string
	Key    string
	Labels map[string]string
	// Queue is the one that the request names, which a rejection keeps.
	Queue  string
	Source api.Source
	// SubmittedBy is as the sender stated it.
	SubmittedBy string
	// Request is empty if the request could not be parsed.
	Request       json.RawMessage
	Digest        string
	Nonce         string
	ConflictsWith string
	RetryOf       string
	// Tasks, unless empty, are the only ones of an array to run.
	Tasks api.Indexes
	// Pipeline, Step, Item and Gather are for a pipeline's job.
	Pipeline, Step, Item string
	Gather               *Gather
	// ForRules is for such a job and its retries, if a rule started the pipeline.
	ForRules []string
}

func (a Arrival) record(now time.Time) Record {
	if a.Name == "" {
		a.Name = api.DefaultName
	}
	return Record{
		Job: api.Job{
			Summary: api.Summary{
				ID: a.ID, Name: a.Name, Key: a.Key, Queue: cmp.Or(a.Queue, api.DefaultQueue), Labels: a.Labels,
				Source: a.Source, SubmittedBy: a.SubmittedBy, ConflictsWith: a.ConflictsWith, RetryOf: a.RetryOf,
				Pipeline: a.Pipeline, Step: a.Step, Item: a.Item,
				Attempts: []api.Attempt{}, CreatedAt: now,
			},
			Request: a.Request,
		},
		Digest:   a.Digest,
		Nonce:    a.Nonce,
		DueAt:    now,
		ForRules: a.ForRules,
	}
}

// Accept makes the record of a runnable job.
func (a Arrival) Accept(spec Spec, now time.Time) Record {
	r := a.record(now)
	r.Spec, r.Queue, r.Outputs = &spec, spec.Queue, spec.Outputs
	r.Gather = a.Gather
	r.Awaits = slices.SortedFunc(slices.Values(spec.After), CompareAwaited)
	if spec.Array != nil {
		r.Unfinished = cmp.Or(a.Tasks, api.FirstIndexes(spec.Array.Count))
		r.Tasks = &api.Tasks{Count: r.Unfinished.Len()}
	}
	for _, warning := range spec.Warnings {
		r.Warn(warning)
	}
	r.Next, _ = spec.firstPlacement(0, api.Variant{})
	r.enter(api.Queued, api.ReasonAccepted, "the request is recorded", now)
	return r
}

// Reject makes the record of a request that cannot run.
func (a Arrival) Reject(reason api.Reason, message string, now time.Time) Record {
	r := a.record(now)
	r.end(api.Rejected, api.Outcome{Reason: reason, Message: message}, now)
	return r
}

// EarlyCancel makes the placeholder that keeps a cancel until its job arrives.
func EarlyCancel(id string, now time.Time, retention time.Duration) Record {
	return Record{Job: api.Job{Summary: api.Summary{ID: id}}, CancelRequested: true, ExpireAt: now.Add(retention)}
}

// IsPlaceholder reports whether r is only a cancel that waits for its job.
func (r *Record) IsPlaceholder() bool { return r.State == "" }
