package job

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// packName starts the id of every pack.
const packName = "pack"

// IsPack reports whether the record is a pack's own. A pack is admitted, launched and followed
// as any job is. It has one attempt, no event, and no place in a list.
func (r *Record) IsPack() bool { return r.Spec != nil && r.Spec.Pack != nil }

const (
	// longestPack is the longest that every backend runs a job.
	longestPack = 7 * 24 * time.Hour
	// MaxMemberTimeout leaves a pack days in which it can still start a job.
	MaxMemberTimeout = 3 * 24 * time.Hour
	// packMargin is the agent's time to start, and to send its last report.
	packMargin = 5 * time.Minute
)

// NewPack returns a pack of jobs that wait under one PackKey, and their records with an attempt in it.
// The caller sets the manifest's digest, and stores all the records in one write.
func NewPack(waiting []Record, now time.Time) (pack Record, members []Record) {
	first := &waiting[0]
	spec := first.Spec.shared()
	spec.Pack = &Pack{}
	labels := maps.Clone(first.Labels)
	for i := range waiting {
		spec.Pack.Members = append(spec.Pack.Members, waiting[i].ID)
		maps.DeleteFunc(labels, func(key, value string) bool {
			other, has := waiting[i].Labels[key]
			return !has || other != value
		})
	}
	rounds := (len(waiting) + spec.Packing.Parallel - 1) / spec.Packing.Parallel
	spec.Timeout = packTimeout(spec.Timeout, rounds)

	// No request can have this key, since it has line breaks.
	key := fmt.Sprintf("%s\n%d\n%d", first.ID, len(first.Attempts), now.UnixMicro())
	arrival := Arrival{
		ID:     api.JobID(packName, key),
		Name:   packName,
		Labels: labels,
		Nonce:  first.Nonce,
		Source: api.Source{Type: api.FromPacker},
	}
	pack = arrival.Accept(spec, now)
	pack.Next, pack.DueAt = first.Next, now.Add(handoff)
	for i := range waiting {
		members = append(members, join(&waiting[i], &pack, now))
		pack.ForRules = append(pack.ForRules, waiting[i].rules()...)
	}
	pack.ForRules = slices.Compact(slices.Sorted(slices.Values(pack.ForRules)))
	return pack, members
}

// packTimeout has room for every job to run until its timeout, if that is within longestPack.
// Otherwise the agent leaves the jobs for which it has no time, and they go into other packs.
func packTimeout(each time.Duration, rounds int) time.Duration {
	if each > longestPack/time.Duration(rounds)-packMargin {
		return longestPack
	}
	return each*time.Duration(rounds) + packMargin
}

func join(waiting, pack *Record, now time.Time) Record {
	member := waiting.clone()
	member.beginAttempt(nil, now)
	attempt := member.Current()
	attempt.Pack, attempt.BackendName = pack.ID, backendName(pack.ID, pack.Nonce, 1)
	member.Deadline, member.DueAt = time.Time{}, time.Time{}
	message := fmt.Sprintf("one of the %d jobs in %s", len(pack.Spec.Pack.Members), pack.ID)
	if len(pack.Spec.Pack.Members) == 1 {
		message = "the only job in " + pack.ID
	}
	member.enter(api.Pending, api.ReasonPacked, message, now)
	return member
}

// AgentSettings tells the agent of a new pack how its members, of which this is one, share the machine.
func (r *Record) AgentSettings(pack *Record) protocol.Pack {
	machine, parallel := pack.Spec.Machines(pack.Next)[0], r.Spec.Packing.Parallel
	return protocol.Pack{
		ID: pack.ID, Bucket: r.Spec.Agent.Bucket, Parallel: parallel,
		RunFor: pack.Spec.Timeout, Timeout: r.Spec.Timeout,
		Memory: r.Spec.JobMemory(machine.MaxMemory()),
		Disk:   machine.Disk / int64(parallel),
		GPUs:   int(machine.Accelerator.Count) / parallel,
	}
}

// Suspects returns those of a lost pack's unreported members that were probably running.
func (r *Record) Suspects(unreported map[string]bool) []string {
	suspects := slices.DeleteFunc(slices.Clone(r.Spec.Pack.Members), func(id string) bool { return !unreported[id] })
	return suspects[:min(len(suspects), r.Spec.Packing.Parallel)]
}

// LeavePack returns the record of a member whose pack has ended without a report for it.
func LeavePack(member Record, pack *Record, isSuspect bool, now time.Time) Record {
	d := decider{Record: member.clone(), before: &member, now: now}
	d.notePack(pack)
	// Whoever cancels a pack cancels its jobs, and a pipeline names those among the causes of its failure.
	d.CancelRequested = d.CancelRequested || pack.CancelRequested
	return d.decideUntilWait(d.leavePack(pack, isSuspect))
}

func (d *decider) leavePack(pack *Record, isSuspect bool) Action {
	outcome := api.Outcome{Reason: pack.Reason, Message: pack.Message, ExitCode: pack.ExitCode}
	launched := pack.Current()
	switch {
	case launched != nil && launched.FinishedAt.IsZero():
		// Nobody has seen the machine stop, so the job may be running, and must not run again.
		return d.finish(outcome)
	case d.CancelRequested, pack.State == api.Cancelled:
		return d.endAttempt(cancelled)
	case slices.Contains(failuresToStart, pack.Reason):
		return d.endAttempt(outcome)
	case pack.ExitCode != nil && *pack.ExitCode == protocol.FailureCode:
		// The agent itself failed, as it would in a smaller pack too.
		d.LogTail = pack.LogTail
		message := "the agent of " + pack.ID + " failed; its log says why"
		return d.endAttempt(api.Outcome{Reason: api.ReasonInfrastructure, Message: message})
	case len(pack.Spec.Pack.Members) == 1:
		return d.loseOwnMachine(pack, outcome)
	}
	if isSuspect {
		d.Suspicions++
	}
	return d.loseSharedMachine(pack)
}

// failuresToStart apply to every member, as they would have to each alone. A pack's one input is its workdir.
var failuresToStart = []api.Reason{api.ReasonNoCapacity, api.ReasonImagePull, api.ReasonBackendRefused, api.ReasonInputMissing}

// loseOwnMachine ends the attempt of a job that ran alone with its pack's outcome.
func (d *decider) loseOwnMachine(pack *Record, outcome api.Outcome) Action {
	d.Current().StartedAt, d.LogTail = pack.StartedAt, pack.LogTail
	if outcome.Reason == api.ReasonCompleted || outcome.Reason == api.ReasonExitCode {
		// That exit code is the agent's, and says nothing of the job.
		outcome = api.Outcome{Reason: api.ReasonInfrastructure, Message: "the agent sent no report, and " + pack.Message}
	}
	return d.endAttempt(outcome)
}

// loseSharedMachine spends none of the job's retries, since a neighbour may be the cause.
// PackSize bounds such losses: after a few, the job runs alone.
func (d *decider) loseSharedMachine(pack *Record) Action {
	lost := api.Outcome{
		Reason:  api.ReasonLost,
		Message: fmt.Sprintf("%s ended without a report for this job (%s: %s)", pack.ID, pack.Reason, pack.Message),
	}
	if len(d.Attempts) >= MaxAttempts {
		return d.endAttempt(lost)
	}
	attempt := d.Current()
	attempt.Outcome, attempt.FinishedAt = clipped(lost), d.now
	d.Next, d.Deadline = attempt.Placement, d.now
	d.enter(api.Restarting, lost.Reason, attempt.Message+"; it goes into another pack", d.now)
	return ActionDecideAgain
}

// notePack copies where the pack really ran, which is another target if the first was full.
func (d *decider) notePack(pack *Record) {
	d.packSize = len(pack.Spec.Pack.Members)
	if launched := pack.Current(); launched != nil {
		attempt := d.Current()
		attempt.Placement, attempt.BackendUID, attempt.Machine = launched.Placement, launched.BackendUID, launched.Machine
	}
}

// decideUntilWait takes a member whose attempt has ended to its end or its next wait. That needs no facts.
func (d *decider) decideUntilWait(action Action) Record {
	for action == ActionDecideAgain {
		action = d.decide()
	}
	return d.Record
}
