package packs

import (
	"context"
	"errors"
	"slices"

	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// updateBatch is how many members one commit changes. Their events must fit one publish, of 10 MB, too.
	updateBatch = 100
	// maxConflicts bounds the rereads of one batch. Each conflict is another worker's progress.
	maxConflicts = 10
)

// change returns a member's next record, and reports whether there is one.
type change func(member job.Record) (job.Record, bool)

// update changes members in batches, and empties the outboxes of those that end.
func (p *Packs) update(ctx context.Context, members []job.Record, next change) error {
	for len(members) > 0 {
		n := job.FitCommit(members, updateBatch)
		changed, err := p.commit(ctx, members[:n], next)
		if err != nil {
			return err
		}
		p.follow(ctx, changed)
		members = members[n:]
	}
	return nil
}

// commit returns the records that it has stored.
func (p *Packs) commit(ctx context.Context, members []job.Record, next change) ([]job.Record, error) {
	for conflicts := 0; ; conflicts++ {
		var changed []job.Record
		for _, member := range members {
			if record, isNew := next(member); isNew {
				changed = append(changed, record)
			}
		}
		if len(changed) == 0 {
			return nil, nil
		}
		err := p.Store.SaveAll(ctx, changed)
		if !errors.Is(err, job.ErrConflict) || conflicts == maxConflicts {
			return changed, err
		}
		if members, err = p.readAll(ctx, idsOf(changed)); err != nil {
			return nil, err
		}
	}
}

// follow does what the stored changes call for. Whatever fails is in the records, for Sweep to do.
func (p *Packs) follow(ctx context.Context, changed []job.Record) {
	var ended []job.Record
	for i := range changed {
		r := &changed[i]
		p.Log.InfoContext(ctx, r.Message, logwriter.JobID, r.ID, "state", r.State, "reason", r.Reason, "attempt", len(r.Attempts))
		switch {
		case r.State.Terminal():
			ended = append(ended, *r)
		case r.AwaitsPack():
			p.Wake(ctx)
		}
	}
	if len(ended) == 0 {
		return
	}
	if err := p.finalize(ctx, ended); err != nil {
		p.Log.WarnContext(ctx, "the outboxes of some of a pack's jobs are left to Sweep", "error", err)
	}
}

func (p *Packs) finalize(ctx context.Context, ended []job.Record) error {
	events := make([]job.Event, len(ended))
	for i := range ended {
		events[i] = *ended[i].Event
	}
	if err := p.Topics.PublishEvents(ctx, events); err != nil {
		return err
	}
	dependents, err := p.Store.DependentsOf(ctx, ended)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(dependents, updateBatch) {
		if err := p.Topics.Enqueue(ctx, some); err != nil {
			return err
		}
	}
	for i := range ended {
		ended[i] = job.Finalize(ended[i], job.Outbox{}, p.Now(), p.Retention)
	}
	return p.Store.SaveAll(ctx, ended)
}

// readAll returns those of the records that exist, in the order of the ids.
func (p *Packs) readAll(ctx context.Context, ids []string) (records []job.Record, _ error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := p.Store.GetAll(ctx, ids)
	for _, id := range ids {
		if record, exists := found[id]; exists {
			records = append(records, record)
		}
	}
	return records, err
}

func idsOf(records []job.Record) []string {
	ids := make([]string, len(records))
	for i := range records {
		ids[i] = records[i].ID
	}
	return ids
}
