package reconcile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

const (
	// callTimeout bounds one call to a backend or to Cloud Storage.
	callTimeout = 20 * time.Second
	// logTimeout is all the delay that a log's tail may add to a failure.
	logTimeout = 3 * time.Second
)

// pass is one reconcile of one job by one worker.
type pass struct {
	*Reconciler
	log    *slog.Logger
	record job.Record
	// stored is the record as the store has it; nil until a new one is saved.
	stored *job.Record
	// launched and stopped are the attempts on which this pass has made those calls.
	launched, stopped int
	// unsent is a create call that created nothing. Only this worker knows that, so it outlasts a conflict.
	unsent job.Call
	// dependencies is what this pass last read about the awaited jobs.
	dependencies *job.Dependencies
	// movedLine is set once a write of this pass may have let a job be admitted.
	movedLine bool
}

// advance decides, saves and acts until the job has to wait.
func (p *pass) advance(ctx context.Context) error {
	defer p.serveLine(ctx)
	facts := p.gather(ctx)
	for {
		action, err := p.decide(ctx, &facts)
		if err != nil {
			return err
		}
		if action == job.ActionDecideAgain {
			facts = p.gather(ctx)
			continue
		}
		if err := p.save(ctx); err != nil {
			return err
		}
		var goesOn bool
		facts, goesOn, err = p.act(ctx, action, facts)
		if !goesOn {
			return err
		}
	}
}

// act does what a stored decision calls for. It reports whether to decide again, with the facts that it returns.
func (p *pass) act(ctx context.Context, action job.Action, facts job.Facts) (_ job.Facts, goesOn bool, err error) {
	attempt := len(p.record.Attempts)
	switch {
	case action == job.ActionReadAgain:
		return p.gather(ctx), true, nil
	case action == job.ActionLaunch && p.launched != attempt:
		p.launched = attempt
		return p.launch(ctx), true, nil
	case action == job.ActionStop && p.stopped != attempt:
		p.stopped = attempt
		p.stop(ctx, attempt)
		return p.gather(ctx), true, nil
	case action == job.ActionExpand:
		return p.expand(ctx)
	case action == job.ActionFinalize:
		err = p.finalize(ctx)
	case action == job.ActionRereadLog:
		err = p.rereadLogTail(ctx)
	case action == job.ActionCancelJobs:
		err = p.cancelJobs(ctx, facts.Pipeline.Uncancelled)
	case action == job.ActionHandOn:
		p.handOn(ctx)
	}
	return job.Facts{}, false, err
}

// serveLine runs an admission pass if this job has joined its queue's line or freed capacity.
func (p *pass) serveLine(ctx context.Context) {
	if !p.movedLine {
		return
	}
	if err := p.Queues.Admit(ctx, p.record.Queue); err != nil {
		p.log.WarnContext(ctx, "admission is left to Sweep", "error", err)
	}
}

// decide adds the facts that the store has to those given, and then takes the decision.
func (p *pass) decide(ctx context.Context, facts *job.Facts) (_ job.Action, err error) {
	before := p.record
	facts.Limited = p.Queues.Limited(before.Queue)
	if before.NeedsDependencies() {
		if facts.Dependencies, err = p.readDependencies(ctx); err != nil {
			return "", err
		}
	}
	if err := p.readPipeline(ctx, facts); err != nil {
		return "", err
	}
	// This is read last, so that it is still fresh at the decision.
	if before.NeedsHold() {
		if facts.Hold, err = p.Holds.Of(ctx, &before); err != nil {
			return "", err
		}
	}
	decision := job.Decide(before, *facts, p.Now())
	p.record = decision.Record
	// The tail is read before the attempt is stopped, which can remove its logs.
	if seen := facts.Seen; seen != nil && seen.Phase != job.PhaseAbsent && !before.Current().IsFailure() {
		if number := before.Current().Number; p.record.Attempts[number-1].IsFailure() {
			// The record no longer lists an ended attempt's tasks if they are many and scattered.
			run := p.record.Run(number)
			run.Indexes = before.Unfinished
			p.keepLogTail(ctx, run)
		}
	}
	return decision.Action, nil
}

func (p *pass) keepLogTail(ctx context.Context, run job.Run) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	tail, err := p.Backend.LogTail(ctx, run)
	if err != nil {
		p.log.WarnContext(ctx, "cannot read the end of the log", "attempt", run.Attempt.Number, "error", err)
	}
	p.record.KeepLogTail(tail)
}

func (p *pass) rereadLogTail(ctx context.Context) error {
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tail, err := p.Backend.LogTail(callCtx, p.record.Run(len(p.record.Attempts)))
	p.record = job.RereadLogTail(p.record, tail, err, p.Now())
	return p.save(ctx)
}

// save writes the record unless nothing has changed.
func (p *pass) save(ctx context.Context) error {
	if p.stored != nil && p.record.Equal(p.stored) {
		return nil
	}
	if err := p.Store.Save(ctx, &p.record); err != nil {
		return err
	}
	r, before := &p.record, cmp.Or(p.stored, new(job.Record))
	if r.MovesLine(before) && (r.InLine() || p.Queues.Limited(r.Queue)) {
		p.movedLine = true
	}
	if r.AwaitsPack() && !before.AwaitsPack() {
		p.Packs.Wake(ctx)
	}
	if r.State != before.State || r.Reason != before.Reason {
		p.log.InfoContext(ctx, r.Message, "state", r.State, "reason", r.Reason, "attempt", len(r.Attempts))
	}
	p.stored = new(p.record)
	return nil
}

// gather reads the facts that the next decision needs.
func (p *pass) gather(ctx context.Context) job.Facts {
	facts := job.Facts{ReadAt: p.Now()}
	switch {
	case p.record.NeedsInputs():
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		facts.Files = p.Files.CheckInputs(ctx, p.record.Remaining())
	case p.record.NeedsWithdrawal():
		facts.Withdrawn = p.withdraw(ctx)
	case p.record.NeedsObservation():
		seen, err := p.observe(ctx, len(p.record.Attempts))
		p.addObservation(ctx, &facts, seen, err)
	}
	return facts
}

func (p *pass) addObservation(ctx context.Context, facts *job.Facts, seen job.Observation, err error) {
	if err != nil {
		p.log.WarnContext(ctx, "the backend did not answer", "error", err)
		facts.BackendError = err.Error()
		return
	}
	facts.Seen = &seen
	if p.record.NeedsOutputs(&seen) {
		facts.Files = p.checkOutputs(ctx, &seen)
	}
	if numbers := p.record.NeededAccounts(&seen); len(numbers) > 0 {
		facts.Accounts = p.readAccounts(ctx, numbers)
	}
}

func (p *pass) observe(ctx context.Context, attempt int) (job.Observation, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return p.Backend.Observe(ctx, p.record.Run(attempt))
}

// launch makes the create call under the deadline that the record has stored for it.
func (p *pass) launch(ctx context.Context) job.Facts {
	facts := job.Facts{ReadAt: p.Now()}
	callCtx, cancel := context.WithDeadline(ctx, p.record.Launch.By)
	defer cancel()
	seen, err := p.Backend.Launch(callCtx, p.record.Run(p.launched))
	if refusal, refused := errors.AsType[*job.Refusal](err); refused {
		if refusal.Partial || p.record.Launch.Calls > 1 {
			facts = p.gather(ctx)
		}
		facts.Refusal = refusal
		return facts
	}
	if errors.Is(err, job.ErrNotSent) {
		p.noteUnsent(job.Call{Attempt: p.launched, Number: p.record.Launch.Calls})
	}
	p.addObservation(ctx, &facts, seen, err)
	return facts
}

func (p *pass) noteUnsent(call job.Call) {
	p.unsent = call
	p.record.NoteUnsent(call)
}

func (p *pass) stop(ctx context.Context, attempt int) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := p.Backend.Stop(ctx, p.record.Run(attempt)); err != nil {
		p.log.WarnContext(ctx, "cannot stop the attempt yet", "attempt", attempt, "error", err)
	}
}
