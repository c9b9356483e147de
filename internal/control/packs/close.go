package packs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
)

// packsPerRead bounds the records that a packer holds. A longer backlog takes several rounds, with no pause between.
const packsPerRead = 4

// manifestTimeout ends the client's own retries, which would go on for as long as the work bucket is down.
const manifestTimeout = 20 * time.Second

// backlog is the jobs that wait under one key.
type backlog struct {
	key string
	// size is that of a full pack. jobs counts those that wait, as far as one round needs.
	size, jobs int
	// deadline is that of the oldest.
	deadline time.Time
}

// dueAt is when the backlog's next pack should close.
func (b backlog) dueAt(now time.Time) time.Time {
	if b.jobs >= b.size {
		return now
	}
	return b.deadline
}

// readBacklogs costs one read while no job waits, and three more for each key.
func (p *Packs) readBacklogs(ctx context.Context) ([]backlog, error) {
	keys, err := p.Store.PackKeys(ctx)
	if err != nil {
		return nil, err
	}
	var all []backlog
	for _, key := range keys {
		front, err := p.Store.AwaitingPack(ctx, key, 1)
		if err != nil {
			return nil, err
		}
		if len(front) == 0 {
			continue
		}
		oldest := &front[0]
		size := min(oldest.PackSize(), max(1, job.MaxCommitBytes/len(job.Encode(*oldest))))
		// Packs of one or a few are closed by the hundred.
		jobs, err := p.Store.CountAwaitingPack(ctx, key, max(packsPerRead*size, 100/size*size))
		if err != nil {
			return nil, err
		}
		all = append(all, backlog{key: key, size: size, jobs: jobs, deadline: oldest.Deadline})
	}
	return all, nil
}

// closeDue closes packs that are full, or whose oldest job has waited long enough.
// It returns when to call it again, which is zero if no job waits.
func (p *Packs) closeDue(ctx context.Context) (next time.Time, _ error) {
	backlogs, err := p.readBacklogs(ctx)
	errs := []error{err}
	for _, b := range backlogs {
		dueAt := b.dueAt(p.Now())
		if !dueAt.After(p.Now()) {
			closed, err := p.closeBacklog(ctx, b)
			errs = append(errs, err)
			if closed == 0 {
				dueAt = p.Now().Add(tick)
			}
		}
		if next.IsZero() || dueAt.Before(next) {
			next = dueAt
		}
	}
	return next, errors.Join(errs...)
}

// closeBacklog reads only the jobs that it expects to pack, and returns how many packs it has closed.
func (p *Packs) closeBacklog(ctx context.Context, b backlog) (closed int, _ error) {
	wanted := b.size
	if b.jobs > b.size {
		wanted = b.jobs - b.jobs%b.size
	}
	waiting, err := p.Store.AwaitingPack(ctx, b.key, wanted)
	for err == nil && len(waiting) > 0 {
		n := job.FitCommit(waiting, b.size)
		isFull := n == b.size || n < len(waiting)
		if !isFull && p.Now().Before(waiting[0].Deadline) {
			break
		}
		switch err = p.closePack(ctx, waiting[:n]); {
		case err == nil:
			closed++
		case errors.Is(err, job.ErrConflict):
			err = nil // Another packer or a cancel came first. The next round reads again.
		}
		waiting = waiting[n:]
	}
	return closed, err
}

// closePack fixes a pack's members in one conditional write, so a job is in one pack at a time.
// The manifest is written first. If the write then fails, nothing refers to it, and it expires.
func (p *Packs) closePack(ctx context.Context, waiting []job.Record) error {
	now := p.Now()
	held, err := p.heldAmong(ctx, waiting)
	if err != nil {
		return err
	}
	if len(held) > 0 {
		// The next round packs the others.
		return p.Store.SaveAll(ctx, held)
	}
	pack, members := job.NewPack(waiting, now)
	pack.Spec.Pack.Manifest, err = p.writeManifest(ctx, &pack, members)
	if err != nil {
		p.noteManifestFailure(ctx, waiting, err)
		return fmt.Errorf("write the manifest of a pack: %w", err)
	}
	if err := p.Store.SaveAll(ctx, append(members, pack)); err != nil {
		return err
	}
	p.Log.InfoContext(ctx, "packed "+english.Plural(len(members), "job", ""), logwriter.JobID, pack.ID)
	return p.Topics.Enqueue(ctx, []string{pack.ID})
}

// writeManifest returns the manifest's digest.
func (p *Packs) writeManifest(ctx context.Context, pack *job.Record, members []job.Record) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, manifestTimeout)
	defer cancel()
	manifest, digest := container.EncodeManifest(container.PackManifest(members[0].AgentSettings(pack), members))
	return digest, p.Objects.Create(ctx, container.ManifestAt(pack.Spec.Agent, digest), manifest)
}

func (p *Packs) noteManifestFailure(ctx context.Context, waiting []job.Record, cause error) {
	if changed := job.NoteManifestFailure(waiting, cause, p.Now()); len(changed) > 0 {
		_ = p.Store.SaveAll(ctx, changed) // If this fails, the next round tries again.
	}
}

// heldAmong returns the new records of those jobs that may not begin an attempt.
func (p *Packs) heldAmong(ctx context.Context, waiting []job.Record) (held []job.Record, _ error) {
	for i := range waiting {
		hold, err := p.Holds.Of(ctx, &waiting[i])
		if err != nil {
			return nil, err
		}
		if hold.Holds() {
			held = append(held, job.ApplyHold(waiting[i], hold, p.Now()))
		}
	}
	return held, nil
}
