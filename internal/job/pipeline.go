package job

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/api"
)

// Pipeline is the spec of a record that stands for many jobs, and has no attempt of its own.
type Pipeline struct {
	// Plan lists the steps and the items, which never change.
	Plan Object `json:"plan"`
	// Steps are in an order in which each comes after those that it needs.
	Steps []string `json:"steps"`
	// Jobs is how many the pipeline makes.
	Jobs int `json:"jobs"`
}

// Errors of the files that a pipeline keeps in the work bucket.
var (
	// ErrWorkBucket is wrapped by an error that may be temporary.
	ErrWorkBucket = errors.New("the work bucket does not answer")
	// ErrPlanLost is wrapped by an error that is not.
	ErrPlanLost = errors.New("the pipeline's plan is lost")
)

// PipelineFacts is what was read about a pipeline's jobs.
type PipelineFacts struct {
	// Uncancelled has some of the unfinished jobs of a pipeline that is stopping, which have not been told.
	Uncancelled []string
	// Unfinished is one of the awaited jobs that has not ended. It is empty if all have.
	Unfinished string
	// Tally is set once all of a pipeline's jobs have ended.
	Tally *Tally
	// Unmet, unless empty, is why a job that runs once cannot start.
	Unmet api.Outcome
	// Trouble wraps ErrWorkBucket or ErrPlanLost, or is the *UnreadableError of a record that holds a job's id.
	Trouble error
}

// PipelineRun tells a pipeline from an expired one with the same id. Its jobs share its nonce.
type PipelineRun struct{ ID, Nonce string }

func (run PipelineRun) String() string { return run.ID + "-" + run.Nonce }

// PipelineRun names the pipeline that the record is, or is a job of.
func (r *Record) PipelineRun() PipelineRun {
	if r.IsPipeline() {
		return PipelineRun{r.ID, r.Nonce}
	}
	return PipelineRun{r.Pipeline, r.Nonce}
}

// IsPipeline reports whether the record is a pipeline's own.
func (r *Record) IsPipeline() bool { return r.Spec != nil && r.Spec.Pipeline != nil }

// NeedsExpansion reports whether a running pipeline has jobs left to make.
func (r *Record) NeedsExpansion() bool {
	return r.IsPipeline() && r.State == api.Running && r.Expanded < r.Spec.Pipeline.Jobs && !r.CancelRequested
}

// NeedsJobs reports whether a pipeline's next decision needs its jobs read.
func (r *Record) NeedsJobs() bool {
	return r.IsPipeline() && (r.State == api.Stopping || r.State == api.Running && !r.NeedsExpansion() && !r.CancelRequested)
}

// Expand returns the record that is stored together with a pipeline's next n jobs.
func Expand(pipeline Record, n int, now time.Time) Record {
	r := pipeline.clone()
	r.Expanded += n
	r.Deadline, r.DueAt = time.Time{}, now.Add(handoff)
	if total := r.Spec.Pipeline.Jobs; r.Expanded < total {
		message := fmt.Sprintf("has made %d of its %d %s", r.Expanded, total, english.PluralWord(total, "job", ""))
		r.enter(api.Running, api.ReasonExpanding, message, now)
	} else {
		r.enter(api.Running, api.ReasonStarted, "running its steps", now)
	}
	return r
}

// beginPipeline leaves the expansion to another worker, so that the request's handler answers at once.
func (d *decider) beginPipeline() Action {
	d.Record = Expand(d.Record, 0, d.now)
	d.StartedAt = d.now
	return ActionHandOn
}

// pipeline follows a pipeline that is running or stopping.
func (d *decider) pipeline() Action {
	facts := d.facts.Pipeline
	switch {
	case d.CancelRequested && d.State == api.Running:
		return d.stopPipeline(cancelled)
	case facts.Trouble != nil:
		outcome, isFinal := d.retryLater(facts.Trouble)
		if isFinal {
			return d.stopPipeline(outcome)
		}
		return ActionWait
	case d.NeedsExpansion():
		return ActionExpand
	case len(facts.Uncancelled) > 0:
		d.wait(d.now.Add(handoff))
		return ActionCancelJobs
	case facts.Unfinished != "":
		return d.awaitUnfinished(facts.Unfinished)
	}
	return d.endPipeline(facts.Tally)
}

// stopPipeline is stored before any job is cancelled. That write also makes an expansion under way fail.
func (d *decider) stopPipeline(outcome api.Outcome) Action {
	d.Awaits, d.Deadline, d.DueAt = nil, time.Time{}, d.now.Add(handoff)
	d.enter(api.Stopping, outcome.Reason, outcome.Message, d.now)
	return ActionReadAgain
}

// retryLater sets the time of the next try, or returns the outcome if there is to be none.
func (d *decider) retryLater(trouble error) (_ api.Outcome, isFinal bool) {
	if errors.Is(trouble, ErrPlanLost) || d.overdue() {
		return api.Outcome{Reason: api.ReasonInfrastructure, Message: trouble.Error()}, true
	}
	if d.Deadline.IsZero() {
		d.Deadline = d.now.Add(storagePatience)
	}
	d.enter(d.State, api.ReasonStorageUnavailable, trouble.Error(), d.now)
	d.wait(d.afterTrouble(d.since()))
	return api.Outcome{}, false
}

// awaitUnfinished waits for many jobs by waiting for one at a time, so that their ends write nothing here.
// It stores which one before it reads that again. So either it sees that job end, or that job wakes it.
func (d *decider) awaitUnfinished(id string) Action {
	if len(d.Awaits) == 0 || d.Awaits[0] != id {
		d.Awaits, d.DueAt = []string{id}, d.now.Add(handoff)
		return ActionReadAgain
	}
	return d.awaitWake()
}

func (d *decider) endPipeline(tally *Tally) Action {
	d.Steps, d.Failures, d.EstimatedCost = tally.Steps, tally.Failures(), tally.cost.USD()
	outcome := tally.outcome()
	// A pipeline whose jobs all succeeded before a cancel reached them has done its work.
	if d.State == api.Stopping && outcome.Reason != api.ReasonCompleted {
		outcome = api.Outcome{Reason: d.Reason, Message: d.Message}
	}
	return d.finish(outcome)
}
