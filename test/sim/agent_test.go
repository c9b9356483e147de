package sim

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/backend/container"
)

// agent does in a simulated machine what the protocol asks of the real one.
type agent struct {
	w       *world
	machine *object
	pack    protocol.Pack
	waiting []protocol.Job
	running map[string]protocol.Job
	// unsent are lost with the machine.
	unsent  []protocol.Ending
	reports int
}

// memberRun is one start of a job's program in a pack.
type memberRun struct {
	machine *object
	attempt int
	// reason is empty while the program runs, and if its machine went first.
	reason   protocol.Reason
	reported bool
}

const longestMemberRun = 20 * time.Second

func (w *world) startAgent(machine *object) {
	var manifest protocol.Manifest
	spec := machine.run.Spec
	if err := json.Unmarshal(w.files.work[container.ManifestAt(spec.Agent, spec.Pack.Manifest)], &manifest); err != nil {
		w.violate(recordIsTrue, "%s was launched without its manifest: %v", machine, err)
		return
	}
	a := &agent{w: w, machine: machine, pack: *manifest.Pack, waiting: manifest.Jobs, running: map[string]protocol.Job{}}
	if w.sabotage.announceStartLate {
		a.later(time.Minute, a.report)
	} else {
		a.report()
	}
	a.later(w.upTo(2*time.Second), func() {
		a.pollCancels()
		a.startNext()
	})
}

// later does nothing if the machine has gone by then.
func (a *agent) later(delay time.Duration, do func()) {
	a.w.after(delay, func() {
		if !a.machine.Phase.Gone() {
			do()
		}
	})
}

func (a *agent) pollCancels() {
	isCancelled := func(j protocol.Job) bool {
		_, found := a.w.files.work[a.object(protocol.CancelsFolder(a.pack.ID)+j.ID)]
		return found
	}
	for _, j := range a.waiting {
		if isCancelled(j) {
			a.note(protocol.Ending{Job: j.ID, Attempt: j.Attempt, Reason: protocol.Cancelled, FinishedAt: a.w.now})
		}
	}
	a.waiting = slices.DeleteFunc(a.waiting, isCancelled)
	for _, id := range a.machine.run.Spec.Pack.Members {
		if j, isRunning := a.running[id]; isRunning && isCancelled(j) {
			a.end(j, protocol.Ending{Reason: protocol.Cancelled, StartedAt: a.w.now})
		}
	}
	a.later(10*time.Second, a.pollCancels)
}

func (a *agent) startNext() {
	for len(a.waiting) > 0 && len(a.running) < a.pack.Parallel {
		j := a.waiting[0]
		a.waiting = a.waiting[1:]
		a.start(j)
	}
	if len(a.running) == 0 {
		a.report()
		a.w.backend.end(a.machine, succeeds.outcome)
	}
}

func (a *agent) start(j protocol.Job) {
	w := a.w
	w.checkMemberStart(a, j)
	fates := w.fatesOf(w.orderOf(w.store.peek(j.ID).Labels), j.ID)
	fate := fates[min(len(w.runs[j.ID]), len(fates)-1)]
	w.runs[j.ID] = append(w.runs[j.ID], &memberRun{machine: a.machine, attempt: j.Attempt})
	a.running[j.ID] = j
	ending, takes := protocol.Ending{StartedAt: w.now, ExitCode: fate.outcome.ExitCode}, w.upTo(longestMemberRun)
	switch {
	case fate.neverEnds:
		ending.Reason, takes = protocol.Timeout, a.pack.Timeout
	case fate.writesNothing:
		ending.Reason, ending.Message = protocol.OutputMissing, "output OUT was not written"
	default:
		ending.Reason, ending.LogTail = protocol.Reason(fate.outcome.Reason), lastWords
	}
	a.later(takes, func() {
		if fate.takesMachine {
			w.backend.end(a.machine, fate.outcome)
		} else if _, isRunning := a.running[j.ID]; isRunning {
			a.end(j, ending)
		}
	})
}

func (a *agent) end(j protocol.Job, ending protocol.Ending) {
	ending.Job, ending.Attempt, ending.FinishedAt = j.ID, j.Attempt, a.w.now
	if ending.Reason == protocol.Completed {
		outputs := a.w.store.peek(j.ID).Spec.Outputs
		a.w.files.write(j.ID, outputs)
		ending.Result = a.w.files.result(outputs)
	}
	a.w.lastRun(j.ID).reason = ending.Reason
	delete(a.running, j.ID)
	a.note(ending)
	a.later(0, a.startNext)
}

func (a *agent) note(ending protocol.Ending) {
	if len(a.unsent) == 0 {
		a.later(a.w.upTo(5*time.Second), a.report)
	}
	a.unsent = append(a.unsent, ending)
}

func (a *agent) report() {
	if a.reports > 0 && len(a.unsent) == 0 {
		return
	}
	for _, ending := range a.unsent {
		if run := a.w.lastRun(ending.Job); run != nil && run.machine == a.machine {
			run.reported = true
		}
	}
	a.write(protocol.Report{Pack: a.pack.ID, Number: a.reports, Endings: a.unsent}, false)
	a.reports, a.unsent = a.reports+1, nil
	if a.w.strikes(a.w.faults.duplicate) {
		a.writeJunk()
	}
}

// writeJunk claims success for every job that there is: in a torn report, or in one that is whole but for this pack's own.
func (a *agent) writeJunk() {
	junk, torn := protocol.Report{Pack: a.pack.ID, Number: a.reports}, a.w.chance(0.5)
	for _, id := range a.w.store.ids {
		if torn || !slices.Contains(a.machine.run.Spec.Pack.Members, id) {
			attempt := len(a.w.store.peek(id).Attempts)
			junk.Endings = append(
				junk.Endings,
				protocol.Ending{Job: id, Attempt: attempt, Reason: protocol.Completed, ExitCode: new(0)},
			)
		}
	}
	a.write(junk, torn)
	a.reports++
}

func (a *agent) write(report protocol.Report, torn bool) {
	content, err := json.Marshal(report)
	if err != nil {
		panic(err)
	}
	if torn {
		content = content[:len(content)-1]
	}
	at := a.object(protocol.ReportName(a.pack.ID, report.Number))
	a.w.files.work[at] = content
	if !a.w.strikes(a.w.faults.dropHint) && !a.w.sabotage.trustNotifications {
		a.w.deliver(func(ctx context.Context) error { return a.w.packs.Collect(ctx, at) }, func() {})
	}
}

func (a *agent) object(name string) api.Location {
	return api.Location{Bucket: a.pack.Bucket, Name: name}
}
