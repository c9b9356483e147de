package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// backend stands for every target. It never forgets an object, so names stay taken.
type backend struct {
	w       *world
	objects []*object
}

// object is what one applied create call made.
type object struct {
	job.Observation
	job.Hint
	name, target string
	run          job.Run
	released     bool
	vanished     vanishing
}

// isBeyondReach reports whether nothing that Chute does can stop the object.
func (o *object) isBeyondReach() bool { return o.vanished == revoked }

func describe(id string, attempt int) string { return fmt.Sprintf("%s#%d", id, attempt) }

func (o *object) String() string { return describe(o.JobID, o.Attempt) }

func (b *backend) find(target, name string) *object {
	i := slices.IndexFunc(b.objects, func(o *object) bool { return o.target == target && o.name == name })
	if i < 0 {
		return nil
	}
	return b.objects[i]
}

// call hands effect the attempt's object, or nil if there is none.
func (b *backend) call(verb string, run job.Run, effect func(*object) error) error {
	return b.w.call(backendService, verb+" "+describe(run.JobID, run.Attempt.Number), func() error {
		o := b.find(run.Target.Name, run.Attempt.BackendName)
		if err := b.unanswered(run, o); err != nil {
			return err
		}
		return effect(o)
	})
}

func (b *backend) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	var seen job.Observation
	deadline, _ := ctx.Deadline()
	err := b.call("launch", run, func(existing *object) error {
		switch {
		case !b.w.now.Before(deadline):
			return context.DeadlineExceeded
		case existing != nil && existing.vanished == deleted:
			return &job.Refusal{Reason: api.ReasonBackendRefused, Message: "there is no such cluster"}
		case existing == nil && b.w.fateOf(run).refused, b.w.strikes(b.w.faults.refuse):
			return &job.Refusal{Reason: api.ReasonBackendRefused, Message: "permission denied"}
		case existing == nil && run.Spec.IsGroup() && b.w.strikes(b.w.faults.partialCreate):
			b.createFirstPart(run)
			if b.w.chance(0.5) {
				return &job.Refusal{Reason: api.ReasonBackendRefused, Message: "the second role is denied", Partial: true}
			}
			return errOutage
		case b.w.strikes(b.w.faults.lateCreate):
			b.w.after(b.w.upTo(deadline.Add(job.LaunchMargin).Sub(b.w.now)), func() { b.create(run) })
			return errReplyLost
		}
		seen = b.create(run).Observation
		return nil
	})
	if err != nil {
		return job.Observation{}, err
	}
	return seen, nil
}

// createFirstPart leaves a group that cannot start until another call makes the rest of it.
func (b *backend) createFirstPart(run job.Run) *object {
	o := &object{
		run:  run,
		Hint: job.Hint{JobID: run.JobID, Attempt: run.Attempt.Number}, name: run.Attempt.BackendName, target: run.Target.Name,
		Observation: job.Observation{UID: fmt.Sprint("uid-", len(b.objects)), Partial: true},
	}
	b.w.checkCreate(o)
	b.objects = append(b.objects, o)
	b.w.checkLimits(run)
	b.move(o, job.PhasePending)
	return o
}

func (b *backend) create(run job.Run) *object {
	o := b.find(run.Target.Name, run.Attempt.BackendName)
	if o == nil || b.w.sabotage.neverAdopt {
		o = b.createFirstPart(run)
	}
	if !o.Partial {
		return o
	}
	o.Partial = false
	order := b.w.orderOfRun(run)
	if fate := b.w.fateOf(run); !fate.neverStarts {
		b.w.after(fate.waits+b.w.upTo(time.Minute), func() { b.start(o, order, fate) })
	}
	return o
}

func (b *backend) start(o *object, order *order, fate fate) {
	if o.Phase != job.PhasePending {
		return
	}
	o.StartedAt = b.w.now
	b.move(o, job.PhaseRunning)
	if fate.vanishes != stays {
		b.w.after(longestRun, func() { b.vanish(o, fate.vanishes) })
	}
	switch {
	case fate.neverEnds && o.run.Spec.Array != nil:
		o.Counts = map[string]api.Counts{"": {Active: 1}}
	case fate.neverEnds:
	case o.run.Spec.Pack != nil:
		b.w.startAgent(o)
	case o.run.Spec.Array != nil:
		b.runArray(o, fate)
	default:
		b.w.after(b.w.upTo(longestRun), func() {
			b.finish(o, fate)
			if order.cancel == duringRelaunch && o.Attempt == 1 {
				b.w.after(b.w.latency(), func() { b.w.sendCancel(order) })
			}
		})
	}
}

// finish is the end of a program that nobody stopped in time. A group's other
// replicas run on after one has decided its fate, until they are stopped.
func (b *backend) finish(o *object, fate fate) {
	if o.Phase.Gone() {
		return
	}
	if !fate.writesNothing && !fate.outcome.IsFailure() {
		b.w.files.write(o.JobID, o.run.Spec.Outputs)
	}
	if !o.run.Spec.IsGroup() {
		b.end(o, fate.outcome)
		return
	}
	o.Outcome = fate.outcome
	b.w.hint(o.Hint)
}

func (b *backend) end(o *object, outcome api.Outcome) {
	if !o.Phase.Gone() {
		o.Outcome, o.FinishedAt = cmp.Or(o.Outcome, outcome), b.w.now
		b.move(o, job.PhaseEnded)
	}
}

func (b *backend) move(o *object, phase job.Phase) {
	o.Phase = phase
	b.w.note(o.String() + " is " + string(phase) + " " + string(o.Outcome.Reason))
	b.w.hint(o.Hint)
}

func (b *backend) Observe(_ context.Context, run job.Run) (job.Observation, error) {
	seen := job.Observation{Phase: job.PhaseAbsent}
	err := b.call("observe", run, func(o *object) error {
		if o != nil && o.vanished != deleted {
			seen = o.Observation
		}
		if b.w.sabotage.feignStop && b.w.store.peek(run.JobID).State == api.Stopping {
			seen.Phase, seen.Outcome = job.PhaseEnded, stopped
		}
		return nil
	})
	if err != nil {
		return job.Observation{}, err
	}
	return seen, nil
}

var stopped = api.Outcome{Reason: api.ReasonCancelled, Message: "stopped"}

// Stop takes a while, in which the program may still end by itself.
func (b *backend) Stop(_ context.Context, run job.Run) error {
	return b.call("stop", run, func(o *object) error {
		if o != nil && o.Phase.Live() && !b.w.sabotage.feignStop {
			b.move(o, job.PhaseStopping)
			b.w.after(b.w.upTo(45*time.Second), func() { b.end(o, stopped) })
		}
		return nil
	})
}

func (b *backend) Release(_ context.Context, run job.Run) error {
	return b.call("release", run, func(o *object) error {
		if o != nil {
			o.released = true
		}
		return nil
	})
}

const lastWords = "last words\n"

// LogTail lacks the last line for half a minute after the attempt's end, as Cloud Logging may.
func (b *backend) LogTail(_ context.Context, run job.Run) (string, error) {
	tail := "first words\n"
	err := b.call("read the log of", run, func(o *object) error {
		if o != nil && o.Phase == job.PhaseEnded && b.w.now.Sub(o.FinishedAt) > 30*time.Second {
			tail += lastWords
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return tail, nil
}
