package job

import (
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// Record is all that is stored about a job: what its owner sees, and Chute's bookkeeping.
type Record struct {
	api.Job
	// Spec is nil for a rejected request.
	Spec *Spec `json:"spec,omitempty"`
	// Digest fingerprints the request's content.
	Digest string `json:"digest,omitempty"`
	// Nonce tells this record from an expired one with the same id.
	Nonce           string `json:"nonce,omitempty"`
	CancelRequested bool   `json:"cancelRequested,omitempty"`
	// EarlyCancelQueues are the restricted queues from whose topics a placeholder or a rejection was cancelled.
	EarlyCancelQueues []string `json:"earlyCancelQueues,omitempty"`
	// Unfinished are the tasks of an array that no finished attempt has completed.
	Unfinished api.Indexes `json:"unfinished,omitempty"`
	// Awaits lists the dependencies that are not yet known to have succeeded.
	Awaits []string `json:"awaits,omitempty"`
	// Acyclic is set once the job has read its dependencies, and found no short cycle among them.
	Acyclic bool `json:"acyclic,omitempty"`
	// Gather is set until a job that runs once for all of a pipeline's items may start.
	Gather *Gather `json:"gather,omitempty"`
	// Expanded counts the jobs that a pipeline has made.
	Expanded int `json:"expanded,omitempty"`
	// LogTailEarly is set while LogTail is as it was read at the moment of the failure.
	LogTailEarly bool `json:"logTailEarly,omitempty"`
	// Suspicions counts the packs that were lost while the job was among the first without a report.
	Suspicions int `json:"suspicions,omitempty"`
	// PackLogs has an entry for each attempt in a pack that had any output.
	PackLogs []PackLog `json:"packLogs,omitempty"`
	// HeldBy is the key of the hold that the job waits for. It is empty if that is a trigger's.
	HeldBy string `json:"heldBy,omitempty"`
	// ForRules names the rule that started the pipeline of the job or of the one that it retries, or those of a pack's members.
	ForRules []string `json:"forRules,omitempty"`
	// Next is the placement of the attempt to come.
	Next   api.Placement `json:"next,omitzero"`
	Launch Launch        `json:"launch,omitzero"`
	// Event is written with the terminal state, so that every copy sent is identical.
	Event  *Event `json:"event,omitempty"`
	Outbox Outbox `json:"owed,omitzero"`
	// DueAt is when the job must next be reconciled.
	// It is zero while the job is in line or held, and once nothing is left to do.
	DueAt time.Time `json:"dueAt,omitzero"`
	// ExpireAt is when the record may be deleted. It is set only once nothing is left to do.
	ExpireAt time.Time `json:"expireAt,omitzero"`
	// Counted is the store's mark on a record whose cost is in the ledger.
	Counted bool `json:"-"`
	// Version is the store's mark of the copy that was read; zero if it was never stored.
	Version time.Time `json:"-"`
}

// Launch tracks the create calls of the current attempt.
type Launch struct {
	// Calls counts the create calls that may have been sent.
	Calls int `json:"calls,omitempty"`
	// Unsent counts the first of those that are known to have created nothing.
	Unsent int `json:"unsent,omitempty"`
	// By is the deadline of the latest call. It is stored before the call is made.
	By time.Time `json:"by,omitzero"`
	// RepeatAt is when to call again if there is still no object.
	RepeatAt time.Time `json:"repeatAt,omitzero"`
}

// nothingSent reports whether the attempt can end without an answer from its backend.
func (l Launch) nothingSent() bool { return l.Unsent == l.Calls }

// Call names one create call of a job. Both numbers count from 1.
type Call struct{ Attempt, Number int }

// NoteUnsent records that a call created nothing. Noting it twice is harmless.
func (r *Record) NoteUnsent(call Call) {
	if call.Attempt == len(r.Attempts) && call.Number == r.Launch.Unsent+1 && !r.State.Terminal() {
		r.Launch.Unsent = call.Number
	}
}

// Outbox is what must still be done for a job that has ended.
type Outbox struct {
	Event   bool `json:"event,omitempty"`
	CleanUp bool `json:"cleanUp,omitempty"`
	// Dependents means waking the jobs that wait for this one.
	Dependents bool `json:"dependents,omitempty"`
	// Members means giving an outcome to each job that a pack still has.
	Members bool `json:"members,omitempty"`
}

// MayHaveStray reports whether the attempt with this number has ended in a way
// that a late create call could outlive.
func (r *Record) MayHaveStray(number int) bool {
	if number < 1 || number > len(r.Attempts) || r.IsMember() {
		return false
	}
	attempt := r.Attempts[number-1]
	over := !attempt.FinishedAt.IsZero() || r.State.Terminal()
	return over && attempt.Reason != api.ReasonCompleted
}

// clone copies the parts of a record that decisions change in place.
func (r *Record) clone() Record {
	c := *r
	c.Attempts = slices.Clone(r.Attempts)
	c.History = slices.Clone(r.History)
	c.Warnings = slices.Clone(r.Warnings)
	c.PackLogs = slices.Clone(r.PackLogs)
	return c
}

// Run is one attempt with everything that a backend needs to know about it.
type Run struct {
	JobID   string
	Labels  map[string]string
	Spec    *Spec
	Attempt api.Attempt
	Target  Target
	// Machines has one entry for each of Spec.Roles.
	Machines []Machine
	// Indexes are the tasks of an array that the attempt runs. The backend numbers them from 0.
	Indexes api.Indexes
	// TailOf, if set, is the position of the task whose log's end is wanted.
	TailOf *int
}

// Run describes the attempt with this number, counted from 1.
func (r *Record) Run(number int) Run {
	attempt := r.Attempts[number-1]
	target := r.Spec.Targets[r.Spec.targetIndex(attempt.Target)]
	shape, _ := target.shape(attempt.Variant)
	run := Run{
		JobID:    r.ID,
		Labels:   r.Labels,
		Spec:     r.Spec,
		Attempt:  attempt,
		Target:   target,
		Machines: shape.Machines,
		Indexes:  attempt.Indexes,
	}
	if attempt.FinishedAt.IsZero() && number == len(r.Attempts) {
		run.Indexes = r.Unfinished
	}
	return run
}

// FirstRun describes the attempt that a new record would make on a target,
// and reports whether that target can run it. For a job with `pack`, it is that of a pack of one.
func (r *Record) FirstRun(target string) (Run, bool) {
	i := r.Spec.targetIndex(target)
	if i < 0 {
		return Run{}, false
	}
	if _, ok := r.Spec.Targets[i].shape(api.Variant{}); !ok {
		return Run{}, false
	}
	preview := r.clone()
	preview.Next = api.Placement{Target: target}
	if r.IsMember() {
		preview, _ = NewPack([]Record{preview}, r.CreatedAt)
		preview.Spec.Pack.Manifest = "DIGEST"
	}
	preview.beginAttempt(nil, r.CreatedAt)
	return preview.Run(1), true
}
