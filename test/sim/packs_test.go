package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

const (
	onePackAtATime promise = "a job is in one pack at a time"
	neighboursSafe promise = "no job fails for a neighbour"
)

func (w *world) lastRun(id string) *memberRun {
	if runs := w.runs[id]; len(runs) > 0 {
		return runs[len(runs)-1]
	}
	return nil
}

func (r *memberRun) isLive() bool { return r != nil && r.reason == "" && !r.machine.Phase.Gone() }

func (w *world) checkMemberStart(a *agent, j protocol.Job) {
	record, last := w.store.peek(j.ID), w.lastRun(j.ID)
	switch {
	case last.isLive():
		w.violate(onePackAtATime, "%s starts in %s while it runs in %s", j.ID, a.machine, last.machine)
	case last != nil && last.reported && last.reason == protocol.Completed:
		w.violate(nothingDoubled, "%s runs again, though %s reported its success", j.ID, last.machine)
	case record.Reason == api.ReasonLost && record.State.Terminal():
		// Its pack could not be stopped, and the record says so.
	case record.State.Terminal():
		w.violate(nothingLeft, "%s starts in %s after it was %s", j.ID, a.machine, record.State)
	case record.InPack() != a.pack.ID || len(record.Attempts) != j.Attempt:
		w.violate(onePackAtATime, "%s starts in %s, and its record names %q", j.ID, a.machine, record.InPack())
	}
}

// checkPackWrite sees every write of a pack or a member.
func (w *world) checkPackWrite(before, after *job.Record) {
	if pack := before.InPack(); pack != "" && after.InPack() != pack && after.Reason != api.ReasonLost {
		if w.lastRun(after.ID).isLive() {
			w.violate(nothingLeft, "%s left %s as %s while it runs", after.ID, pack, after.State)
		}
	}
	if after.IsPack() && after.State.Terminal() && !after.Outbox.Members {
		for _, member := range w.store.find(func(r *job.Record) bool { return r.InPack() == after.ID }) {
			w.violate(nothingLost, "%s is left in %s, which is over", member.ID, after.ID)
		}
	}
	if after.IsPack() && after.Event != nil {
		w.violate(endIsAnnounced, "%s has an event of its own", after.ID)
	}
}

// checkMemberTruth holds a member's record against what its program really did.
func (w *world) checkMemberTruth(r *job.Record) {
	const mostLosses = 3 // Of a pack of up to 7: two shared machines, and then its own.
	losses := 0
	for _, attempt := range r.Attempts {
		i := slices.IndexFunc(w.runs[r.ID], func(run *memberRun) bool { return run.attempt == attempt.Number })
		wasAlone := len(w.store.peek(attempt.Pack).Spec.Pack.Members) == 1
		switch attempt.Reason {
		case api.ReasonLost:
			losses++
		case api.ReasonCompleted, api.ReasonExitCode, api.ReasonOutputMissing:
			if i < 0 || w.runs[r.ID][i].reason != protocol.Reason(attempt.Reason) {
				w.violate(
					recordIsTrue,
					"%s is recorded as %s, and did not end so",
					describe(r.ID, attempt.Number),
					attempt.Reason,
				)
			}
		case api.ReasonOutOfMemory, api.ReasonPreempted, api.ReasonTimeout, api.ReasonInfrastructure:
			if !wasAlone && (i < 0 || w.runs[r.ID][i].reason != protocol.Reason(attempt.Reason)) {
				w.violate(neighboursSafe, "%s is blamed for %s", describe(r.ID, attempt.Number), attempt.Reason)
			}
		}
	}
	if losses > mostLosses {
		w.violate(neighboursSafe, "%s was lost %d times", r.ID, losses)
	}
}

func (s *store) SaveAll(_ context.Context, records []job.Record) error {
	versions := make([]time.Time, len(records))
	err := s.w.call(storeService, fmt.Sprintf("save %s and %d more", records[0].ID, len(records)-1), func() error {
		falseConflict := s.w.strikes(s.w.faults.falseConflict)
		isStale := slices.ContainsFunc(records, func(r job.Record) bool { return !s.admits(&r) })
		if isStale || falseConflict && s.w.chance(0.5) {
			return job.ErrConflict
		}
		for i, record := range records {
			versions[i] = s.write(record)
		}
		if falseConflict {
			return job.ErrConflict
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i := range records {
		records[i].Version = versions[i]
	}
	return nil
}

func (s *store) PackKeys(context.Context) (keys []string, _ error) {
	waiting, err := s.query("pack keys", (*job.Record).AwaitsPack)
	for _, record := range waiting {
		if key := s.packKeys[record.ID]; !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

func (s *store) AwaitingPack(_ context.Context, key string, limit int) ([]job.Record, error) {
	waiting, err := s.query("awaiting a pack", func(r *job.Record) bool { return r.AwaitsPack() && s.packKeys[r.ID] == key })
	slices.SortStableFunc(waiting, func(a, b job.Record) int { return a.Deadline.Compare(b.Deadline) })
	return waiting[:min(len(waiting), limit)], err
}

func (s *store) CountAwaitingPack(ctx context.Context, key string, limit int) (int, error) {
	waiting, err := s.AwaitingPack(ctx, key, limit)
	return len(waiting), err
}

func (s *store) InPack(_ context.Context, pack string, limit int) ([]job.Record, error) {
	members, err := s.query("in "+pack, func(r *job.Record) bool { return r.InPack() == pack })
	return members[:min(len(members), limit)], err
}

func (s *store) DependentsOf(ctx context.Context, ended []job.Record) (all []string, _ error) {
	for _, record := range ended {
		ids, err := s.Dependents(ctx, record.ID, record.State == api.Succeeded)
		if err != nil {
			return nil, err
		}
		all = append(all, ids...)
	}
	return all, nil
}

func (s *store) Lease(context.Context, string) (lease job.Lease, _ error) {
	err := s.w.call(storeService, "get the lease", func() error {
		if !s.w.sabotage.rivalPackers {
			lease = s.lease
		}
		return nil
	})
	return lease, err
}

func (s *store) SaveLease(_ context.Context, _ string, lease *job.Lease) error {
	return s.w.call(storeService, "save the lease", func() error {
		if !lease.Version.Equal(s.lease.Version) && !s.w.sabotage.rivalPackers {
			return job.ErrConflict
		}
		s.writes++
		lease.Version = epoch.Add(s.writes)
		s.lease = *lease
		return nil
	})
}

// workBucket is the part of Cloud Storage that packs and pipelines use.
// Its trace has no names, since a manifest's is a digest and a plan's has a nonce.
type workBucket struct{ *files }

func (b workBucket) Create(_ context.Context, at api.Location, content []byte) error {
	return b.w.call(filesService, "create a work object", func() error {
		if b.w.sabotage.tearItems && at.Base() == "items.json" {
			content = content[:len(content)/2]
		}
		if _, exists := b.work[at]; !exists {
			b.work[at] = content
		}
		return nil
	})
}

func (b workBucket) Read(_ context.Context, at api.Location, _, _ int64) (content []byte, _ error) {
	err := b.w.call(filesService, "read a work object", func() error {
		if err := b.w.planFault(at); err != nil {
			return err
		}
		var exists bool
		if content, exists = b.work[at]; !exists {
			return job.ErrNoObject
		}
		return nil
	})
	return content, err
}

func (b workBucket) Names(_ context.Context, folder api.Location) (names []string, _ error) {
	err := b.w.call(filesService, "list "+folder.Name, func() error {
		for at := range b.work {
			if strings.HasPrefix(at.Name, folder.Name) && !b.w.sabotage.trustNotifications {
				names = append(names, at.Name)
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

func (w *world) PublishEvents(ctx context.Context, events []job.Event) error {
	for _, event := range events {
		if err := w.announcer.PublishEvent(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) WakePacker(context.Context) error {
	return w.call(eventsService, "wake a packer", func() error {
		if !w.strikes(w.faults.dropHint) {
			w.deliver(w.packs.KeepDeadlines, func() {})
		}
		return nil
	})
}

func (w *world) sleep(_ context.Context, pause time.Duration) bool {
	w.suspend(max(pause, time.Millisecond))
	return !w.running.crashed
}
