package job

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Summary is a job without its private values: the body of its completion event.
type Summary struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Key      string            `json:"key,omitempty"`
	State    State             `json:"state"`
	Reason   Reason            `json:"reason"`
	Message  string            `json:"message"`
	ExitCode *int              `json:"exitCode,omitempty"`
	Queue    string            `json:"queue"`
	Labels   map[string]string `json:"labels,omitempty"`
	Source   Source            `json:"source"`
	// ConflictsWith is the job that already has this name and key, with other content.
	ConflictsWith string `json:"conflictsWith,omitempty"`
	// Deadline is when the present wait is given up.
	Deadline time.Time           `json:"deadline,omitzero"`
	Warnings []string            `json:"warnings,omitempty"`
	Attempts []Attempt           `json:"attempts"`
	History  []Transition        `json:"history"`
	Outputs  map[string]Location `json:"outputs,omitempty"`
	// Tasks is the progress of an array, over all attempts.
	Tasks *Tasks `json:"tasks,omitempty"`
	// Roles counts the replicas of each role in the latest attempt.
	Roles map[string]Counts `json:"roles,omitempty"`
	// EstimatedCost is the sum over the attempts, in US dollars.
	EstimatedCost float64 `json:"estimatedCostUsd,omitempty"`
	// RetryOf is the job that this one runs again.
	RetryOf string `json:"retryOf,omitempty"`
	// Result is the content of the output file named RESULT.
	Result json.RawMessage `json:"result,omitempty"`
	// Truncated is set on an event that left details out to stay within its size limit.
	Truncated  bool      `json:"truncated,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Job is a job as its owner sees it.
type Job struct {
	Summary
	// Request is the request as parsed, before defaults.
	Request json.RawMessage `json:"request,omitempty"`
	// LogTail is the end of the output of the last attempt that failed.
	LogTail string `json:"logTail,omitempty"`
	// RetriedAs is the latest job that runs this one again.
	RetriedAs string `json:"retriedAs,omitempty"`
	// Abandoned is set if Chute was told to give up stopping the last attempt, which may still run.
	Abandoned bool `json:"abandoned,omitempty"`
}

// SourceType is the way in which a request arrived.
type SourceType string

// The ways in.
const (
	FromMessage SourceType = "message"
	FromJobFile SourceType = "jobFile"
	FromRule    SourceType = "rule"
)

// Source says where a request came from.
type Source struct {
	Type       SourceType `json:"type"`
	MessageID  string     `json:"messageId,omitempty"`
	Object     *Location  `json:"object,omitempty"`
	Generation int64      `json:"generation,omitempty,string"`
	Rule       string     `json:"rule,omitempty"`
	// Backfill is set if the object was already there.
	Backfill bool `json:"backfill,omitempty"`
}

func (s Source) String() string {
	switch s.Type {
	case FromJobFile:
		return s.Object.String()
	case FromRule:
		return s.Object.String() + ", by the rule " + s.Rule
	default:
		return "message " + s.MessageID
	}
}

// Attempt is one launch of a job: one object on one backend.
type Attempt struct {
	Number int `json:"number"`
	Placement
	BackendName string `json:"backendName"`
	BackendUID  string `json:"backendUid,omitempty"`
	// Machine says what each task or replica ran on.
	Machine string `json:"machine,omitempty"`
	// Indexes are the tasks of an array that the attempt ran, unless they are too scattered to list.
	Indexes Indexes `json:"indexes,omitempty"`
	// EstimatedCost is the running time at list prices, in US dollars. It is absent where no price is known.
	EstimatedCost float64 `json:"estimatedCostUsd,omitempty"`
	// Outcome is empty until the attempt's fate is known, which can be before it has stopped.
	Outcome
	SubmittedAt time.Time `json:"submittedAt"`
	StartedAt   time.Time `json:"startedAt,omitzero"`
	// FinishedAt is set once the attempt is known to have stopped.
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Durations returns how long the attempt has waited for a machine, and how long it has run.
func (a Attempt) Durations(now time.Time) (waited, ran time.Duration) {
	end := cmp.Or(a.FinishedAt, now)
	start := cmp.Or(a.StartedAt, end)
	return max(start.Sub(a.SubmittedAt), 0), max(end.Sub(start), 0)
}

// Transition is a change of state, or of the reason for a wait.
type Transition struct {
	State   State     `json:"state"`
	Reason  Reason    `json:"reason"`
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// Record is all that is stored about a job: what its owner sees, and Chute's bookkeeping.
type Record struct {
	Job
	// Spec is nil for a rejected request.
	Spec *Spec `json:"spec,omitempty"`
	// Digest fingerprints the request's content.
	Digest string `json:"digest,omitempty"`
	// Nonce tells this record from an expired one with the same id.
	Nonce           string `json:"nonce,omitempty"`
	CancelRequested bool   `json:"cancelRequested,omitempty"`
	// Unfinished are the tasks of an array that no finished attempt has completed.
	Unfinished Indexes `json:"unfinished,omitempty"`
	// Awaits lists the dependencies that are not yet known to have succeeded.
	Awaits []string `json:"awaits,omitempty"`
	// Acyclic is set once the job has read its dependencies, and found no short cycle among them.
	Acyclic bool `json:"acyclic,omitempty"`
	// LogTailEarly is set while LogTail is as it was read at the moment of the failure.
	LogTailEarly bool `json:"logTailEarly,omitempty"`
	// Next is the placement of the attempt to come.
	Next   Placement `json:"next,omitzero"`
	Launch Launch    `json:"launch,omitzero"`
	// Event is written with the terminal state, so that every copy sent is identical.
	Event *Event `json:"event,omitempty"`
	Owed  Owed   `json:"owed,omitzero"`
	// DueAt is when the job next needs a look. It is zero while the job is in line or paused, and once nothing is left to do.
	DueAt time.Time `json:"dueAt,omitzero"`
	// ExpireAt is when the record may be deleted. It is set only once nothing is left to do.
	ExpireAt time.Time `json:"expireAt,omitzero"`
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

// nothingSent reports whether the attempt can end without a word from its backend.
func (l Launch) nothingSent() bool { return l.Unsent == l.Calls }

// Call names one create call of a job. Both numbers count from 1.
type Call struct{ Attempt, Number int }

// NoteUnsent records that a call created nothing. Noting it twice is harmless.
func (r *Record) NoteUnsent(call Call) {
	if call.Attempt == len(r.Attempts) && call.Number == r.Launch.Unsent+1 && !r.State.Terminal() {
		r.Launch.Unsent = call.Number
	}
}

// Owed is the outbox: what must still be done for a job that has ended.
type Owed struct {
	Event   bool `json:"event,omitempty"`
	CleanUp bool `json:"cleanUp,omitempty"`
	// Dependents means waking the jobs that wait for this one.
	Dependents bool `json:"dependents,omitempty"`
}

// Current returns the latest attempt, or nil before the first.
func (s *Summary) Current() *Attempt {
	if len(s.Attempts) == 0 {
		return nil
	}
	return &s.Attempts[len(s.Attempts)-1]
}

// MayHaveStray reports whether the attempt with this number has ended in a way
// that a late create call could outlive.
func (r *Record) MayHaveStray(number int) bool {
	if number < 1 || number > len(r.Attempts) {
		return false
	}
	attempt := r.Attempts[number-1]
	over := !attempt.FinishedAt.IsZero() || r.State.Terminal()
	return over && attempt.Reason != ReasonCompleted
}

// clone copies the parts of a record that decisions change in place.
func (r *Record) clone() Record {
	c := *r
	c.Attempts = slices.Clone(r.Attempts)
	c.History = slices.Clone(r.History)
	c.Warnings = slices.Clone(r.Warnings)
	return c
}

// Run is one attempt with everything that a backend needs to know about it.
type Run struct {
	JobID   string
	Labels  map[string]string
	Spec    *Spec
	Attempt Attempt
	Target  Target
	// Machines has one entry for each of Spec.Roles.
	Machines []Machine
	// Indexes are the tasks of an array that the attempt runs. The backend numbers them from 0.
	Indexes Indexes
}

// Run describes the attempt with this number, counted from 1.
func (r *Record) Run(number int) Run {
	attempt := r.Attempts[number-1]
	target := r.Spec.Targets[r.Spec.targetIndex(attempt.Target)]
	shape, _ := target.shape(attempt.Variant)
	run := Run{JobID: r.ID, Labels: r.Labels, Spec: r.Spec, Attempt: attempt, Target: target, Machines: shape.Machines, Indexes: attempt.Indexes}
	if attempt.FinishedAt.IsZero() && number == len(r.Attempts) {
		run.Indexes = r.Unfinished
	}
	return run
}

// FirstRun describes the attempt that a new record would make on a target,
// and reports whether that target can run it.
func (r *Record) FirstRun(target string) (Run, bool) {
	i := r.Spec.targetIndex(target)
	if i < 0 {
		return Run{}, false
	}
	if _, ok := r.Spec.Targets[i].shape(Variant{}); !ok {
		return Run{}, false
	}
	preview := r.clone()
	preview.Next = Placement{Target: target}
	preview.beginAttempt(nil, r.CreatedAt)
	return preview.Run(1), true
}
