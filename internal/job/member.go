package job

import (
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// IsMember reports whether the job runs in packs. Such a job never has a backend object of its own.
func (r *Record) IsMember() bool { return r.Spec != nil && r.Spec.isMember() }

func (s *Spec) isMember() bool { return s.Packing != nil && s.Pack == nil }

// AwaitsPack reports whether the job waits for a packer.
func (r *Record) AwaitsPack() bool { return r.State == api.Queued && r.Reason == api.ReasonPacking }

// InPack returns the pack that has the job now, or "".
func (r *Record) InPack() string {
	attempt := r.Current()
	if attempt == nil || !attempt.FinishedAt.IsZero() || r.State.Terminal() {
		return ""
	}
	return attempt.Pack
}

// PackKey is the same for jobs that may share their next pack.
func (r *Record) PackKey() string {
	shared := Encode(r.Spec.shared())
	return Digest(fmt.Appendf(nil, "%s\n%+v\n%d", shared, r.Next, r.PackSize()))
}

// shared returns the spec without all that may differ between the members of a pack.
func (s *Spec) shared() Spec {
	shared := *s
	shared.Roles = []Role{{Replicas: 1, Program: Program{Image: s.Roles[0].Image}}}
	shared.Origin, shared.Inputs, shared.Outputs, shared.BillingProjects = Origin{}, nil, nil, nil
	shared.Wildcards, shared.After, shared.Warnings = nil, nil, nil
	return shared
}

// packShrinkage divides a pack's size at each loss after the first. Reports come in batches, so the job that
// kills a machine may be behind the suspects. Smaller packs find it in a few rounds, at no risk to the others.
const packShrinkage = 8

// PackSize returns the most jobs that the job's next pack may have.
func (r *Record) PackSize() int {
	if r.Suspicions >= 2 {
		return 1
	}
	size := r.Spec.Packing.Size
	for range max(0, r.count(api.ReasonLost)-1) {
		size /= packShrinkage
	}
	return max(size, 1)
}

// repackWait is enough for the members of a lost pack, which have waited once already, to meet again.
const repackWait = 3 * time.Second

// awaitPack sets no timer, so that a backlog costs nothing while it waits. A packer keeps the deadline.
// Only NoteManifestFailure sets one, at which the job fails.
func (d *decider) awaitPack() Action {
	switch {
	case d.LacksManifest() && !d.now.Before(d.DueAt):
		return d.finish(api.Outcome{Reason: api.ReasonInfrastructure, Message: d.Message})
	case d.AwaitsPack():
		return ActionWait
	}
	wait := d.Spec.Packing.Wait
	if last := d.Current(); last != nil && last.Reason != api.ReasonExitCode {
		wait = min(wait, repackWait)
	}
	message := fmt.Sprintf("waiting up to %s for a pack of %d jobs to fill", FormatDuration(wait), d.PackSize())
	if d.PackSize() == 1 {
		message = "waiting for a machine of its own"
	}
	d.Deadline, d.DueAt = d.now.Add(wait), time.Time{}
	d.enter(api.Queued, api.ReasonPacking, message, d.now)
	return ActionWait
}

// NoteManifestFailure returns new records for the waiting jobs of a pack whose manifest could not be written.
// Each says so, and fails unless it is packed in time. A job that says so already is left out.
func NoteManifestFailure(waiting []Record, cause error, now time.Time) (changed []Record) {
	for i := range waiting {
		if !waiting[i].DueAt.IsZero() {
			continue
		}
		r := waiting[i].clone()
		r.enter(api.Queued, api.ReasonPacking, "the work bucket does not take its pack's manifest: "+cause.Error(), now)
		r.DueAt = slices.MaxFunc([]time.Time{now, r.Deadline}, time.Time.Compare).Add(storagePatience)
		changed = append(changed, r)
	}
	return changed
}

// LacksManifest reports whether the job waits for a pack whose manifest could not be written. It fails at DueAt.
func (r *Record) LacksManifest() bool { return r.AwaitsPack() && !r.DueAt.IsZero() }

// NeedsWithdrawal reports whether the next decision needs the job's agent told of its cancel.
func (r *Record) NeedsWithdrawal() bool { return r.InPack() != "" && r.State == api.Stopping }

// packed follows a job that a pack has. A report or the pack's end moves it, so only a cancel needs a timer.
func (d *decider) packed() Action {
	switch {
	case !d.CancelRequested:
		return ActionWait
	case d.State != api.Stopping:
		// The cancel is stored before the agent hears of it, or the agent's answer would be taken for a forgery.
		d.Deadline, d.DueAt = d.now.Add(StopPatience), d.now.Add(handoff)
		d.enter(api.Stopping, cancelled.Reason, cancelled.Message, d.now)
		return ActionReadAgain
	case d.facts.Withdrawn:
		action := d.endAttempt(cancelled)
		d.Outbox.CleanUp = true // The pack may be left with nothing to run.
		return action
	case d.overdue():
		const format = "the agent of %s did not confirm within %s that the job has stopped"
		message := fmt.Sprintf(format, d.InPack(), FormatDuration(StopPatience))
		return d.finish(api.Outcome{Reason: api.ReasonLost, Message: message})
	default:
		return d.wait(d.afterTrouble(d.since()))
	}
}

// JobMemory returns the memory of one job, given that of its machine, which a pack's members share.
func (s *Spec) JobMemory(machine int64) int64 {
	if s.isMember() {
		return machine / int64(s.Packing.Parallel)
	}
	return machine
}
