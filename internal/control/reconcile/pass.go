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

// pass is one worker's pass over one job.
type pass struct {
	*Reconciler
	log    *slog.Logger
	record job.Record
	// stored is the record as the store has it; nil until a new one is saved.
	stored *job.Record
	// launched and stopped are the attempts on which this look has made those calls.
	launched, stopped int
	// unsent is a create call that created nothing. Only this worker knows that, so it outlasts a conflict.
	unsent job.Call
	// dependencies is what this look last read about the awaited jobs.
	dependencies *job.Dependencies
	// movedLine is set once a write of this look may have let a job be admitted.
	movedLine bool
}

// advance decides, saves and acts until the job has to wait.
func (l *pass) advance(ctx context.Context) error {
	defer l.serveLine(ctx)
	facts := l.gather(ctx)
	for {
		action, err := l.decide(ctx, facts)
		if err != nil {
			return err
		}
		if action == job.ActionDecideAgain {
			facts = l.gather(ctx)
			continue
		}
		if err := l.save(ctx); err != nil {
			return err
		}
		attempt := len(l.record.Attempts)
		switch {
		case action == job.ActionFinalize:
			return l.finalize(ctx)
		case action == job.ActionRereadLog:
			return l.rereadLogTail(ctx)
		case action == job.ActionReadAgain:
			facts = l.gather(ctx)
		case action == job.ActionLaunch && l.launched != attempt:
			l.launched = attempt
			facts = l.launch(ctx)
		case action == job.ActionStop && l.stopped != attempt:
			l.stopped = attempt
			l.stop(ctx, attempt)
			facts = l.gather(ctx)
		default:
			return nil
		}
	}
}

// serveLine uses freed capacity at once.
func (l *pass) serveLine(ctx context.Context) {
	if !l.movedLine {
		return
	}
	if err := l.Queues.Admit(ctx, l.record.Queue); err != nil {
		l.log.WarnContext(ctx, "admission is left to Sweep", "error", err)
	}
}

func (l *pass) decide(ctx context.Context, facts job.Facts) (_ job.Action, err error) {
	before := l.record
	if before.NeedsPause() {
		if facts.Paused, err = l.Pauses.IsPaused(ctx, job.TriggerOf(before.Source)); err != nil {
			return "", err
		}
	}
	if facts.Limited = l.Queues.Limited(before.Queue); before.NeedsDependencies() {
		if facts.Dependencies, err = l.readDependencies(ctx); err != nil {
			return "", err
		}
	}
	decision := job.Decide(before, facts, l.Now())
	l.record = decision.Record
	// The tail is read before the attempt is stopped, which can remove its logs.
	if seen := facts.Seen; seen != nil && seen.Phase != job.PhaseAbsent && !before.Current().IsFailure() {
		if number := before.Current().Number; l.record.Attempts[number-1].IsFailure() {
			// The record no longer lists an ended attempt's tasks if they are many and scattered.
			run := l.record.Run(number)
			run.Indexes = before.Unfinished
			l.keepLogTail(ctx, run)
		}
	}
	return decision.Action, nil
}

func (l *pass) keepLogTail(ctx context.Context, run job.Run) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	tail, err := l.Backend.LogTail(ctx, run)
	if err != nil {
		l.log.WarnContext(ctx, "cannot read the end of the log", "attempt", run.Attempt.Number, "error", err)
	}
	l.record.KeepLogTail(tail)
}

func (l *pass) rereadLogTail(ctx context.Context) error {
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tail, err := l.Backend.LogTail(callCtx, l.record.Run(len(l.record.Attempts)))
	l.record = job.RereadLogTail(l.record, tail, err, l.Now())
	return l.save(ctx)
}

// save writes the record unless nothing has changed.
func (l *pass) save(ctx context.Context) error {
	if l.stored != nil && l.record.Equal(l.stored) {
		return nil
	}
	if err := l.Store.Save(ctx, &l.record); err != nil {
		return err
	}
	r, before := &l.record, cmp.Or(l.stored, new(job.Record))
	if r.MovesLine(before) && (r.InLine() || l.Queues.Limited(r.Queue)) {
		l.movedLine = true
	}
	if r.State != before.State || r.Reason != before.Reason {
		l.log.InfoContext(ctx, r.Message, "state", r.State, "reason", r.Reason, "attempt", len(r.Attempts))
	}
	l.stored = new(l.record)
	return nil
}

// gather reads the facts that the next decision needs.
func (l *pass) gather(ctx context.Context) job.Facts {
	facts := job.Facts{ReadAt: l.Now()}
	switch {
	case l.record.NeedsInputs():
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		facts.Files = l.Files.CheckInputs(ctx, l.record.Remaining())
	case l.record.NeedsObservation():
		seen, err := l.observe(ctx, len(l.record.Attempts))
		l.addObservation(ctx, &facts, seen, err)
	}
	return facts
}

func (l *pass) addObservation(ctx context.Context, facts *job.Facts, seen job.Observation, err error) {
	if err != nil {
		l.log.WarnContext(ctx, "the backend did not answer", "error", err)
		facts.BackendError = err.Error()
		return
	}
	facts.Seen = &seen
	if l.record.NeedsOutputs(&seen) {
		facts.Files = l.checkOutputs(ctx, &seen)
	}
}

func (l *pass) observe(ctx context.Context, attempt int) (job.Observation, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return l.Backend.Observe(ctx, l.record.Run(attempt))
}

// launch makes the create call under the deadline that the record has stored for it.
func (l *pass) launch(ctx context.Context) job.Facts {
	facts := job.Facts{ReadAt: l.Now()}
	callCtx, cancel := context.WithDeadline(ctx, l.record.Launch.By)
	defer cancel()
	seen, err := l.Backend.Launch(callCtx, l.record.Run(l.launched))
	if refusal, refused := errors.AsType[*job.Refusal](err); refused {
		if refusal.Partial || l.record.Launch.Calls > 1 {
			facts = l.gather(ctx)
		}
		facts.Refusal = refusal
		return facts
	}
	if errors.Is(err, job.ErrNotSent) {
		l.noteUnsent(job.Call{Attempt: l.launched, Number: l.record.Launch.Calls})
	}
	l.addObservation(ctx, &facts, seen, err)
	return facts
}

func (l *pass) noteUnsent(call job.Call) {
	l.unsent = call
	l.record.NoteUnsent(call)
}

func (l *pass) stop(ctx context.Context, attempt int) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := l.Backend.Stop(ctx, l.record.Run(attempt)); err != nil {
		l.log.WarnContext(ctx, "cannot stop the attempt yet", "attempt", attempt, "error", err)
	}
}
