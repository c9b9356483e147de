package packs

import (
	"context"
	"errors"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// No process stays up to keep a pack's `wait`. A packer is one call of a function, which holds a lease while some
// pack is soon to close. The lease only saves work: two packers at once are harmless.
const (
	leaseKey = "packs"
	// leaseTerm is how far ahead a lease runs, and so how long a packer outlasts its last pack.
	leaseTerm = 12 * time.Second
	// wakeCover is the time for which a handled wake-up guarantees a packer.
	wakeCover = leaseTerm / 3
	tick      = time.Second
	// horizon is a little more than the time between two Sweeps. A later deadline is left to one of them.
	horizon = 70 * time.Second
	// window ends a call well before a push's ack deadline.
	window = 8 * time.Minute
)

// Wake is for a job that has just been stored as waiting for a pack. If the wake-up fails, Sweep sends the next.
func (p *Packs) Wake(ctx context.Context) {
	if !p.isTimeToWake() {
		return
	}
	if err := p.Topics.WakePacker(ctx); err != nil {
		p.Log.WarnContext(ctx, "cannot wake the packer", "error", err)
	}
}

// isTimeToWake is false while the last wake-up still guarantees a packer, so a burst sends few.
func (p *Packs) isTimeToWake() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Now().Sub(p.wokenAt) < wakeCover/2 {
		return false
	}
	p.wokenAt = p.Now()
	return true
}

// Revive is Sweep's duty: it wakes a packer if some pack should close before the next Sweep.
func (p *Packs) Revive(ctx context.Context) error {
	backlogs, err := p.readBacklogs(ctx)
	for _, b := range backlogs {
		if p.isSoon(b.dueAt(p.Now())) {
			return p.Topics.WakePacker(ctx)
		}
	}
	return err
}

func (p *Packs) isSoon(t time.Time) bool { return !t.IsZero() && t.Sub(p.Now()) < horizon }

// KeepDeadlines closes packs as they become due, until none is near. It returns at once if another call does that.
func (p *Packs) KeepDeadlines(ctx context.Context) error {
	lease, err := p.Store.Lease(ctx, leaseKey)
	if err != nil || lease.Until.Sub(p.Now()) > wakeCover {
		return err
	}
	if err = p.extend(ctx, &lease, leaseTerm); err == nil {
		err = p.packUnder(ctx, &lease)
	}
	if errors.Is(err, job.ErrConflict) {
		return nil // Another call has the lease.
	}
	return err
}

func (p *Packs) packUnder(ctx context.Context, lease *job.Lease) error {
	windowEnd := p.Now().Add(window)
	for {
		// The last round must begin after the lease's end, to see every job whose wake-up the lease answered.
		left := lease.Until.Sub(p.Now())
		next, err := p.closeDue(ctx)
		if err != nil && ctx.Err() == nil {
			p.Log.WarnContext(ctx, "some packs cannot be closed yet", "error", err)
		}
		switch isNeeded := p.isSoon(next); {
		case !isNeeded && left <= 0:
			return nil
		case isNeeded && p.Now().After(windowEnd):
			return p.handOver(ctx, lease)
		case isNeeded && lease.Until.Sub(p.Now()) < leaseTerm*6/10:
			if err := p.extend(ctx, lease, leaseTerm); err != nil {
				return err
			}
		}
		pause := tick
		if !next.IsZero() {
			pause = min(tick, max(next.Sub(p.Now()), 0))
		}
		if !p.Sleep(ctx, pause) {
			return nil
		}
	}
}

func (p *Packs) extend(ctx context.Context, lease *job.Lease, term time.Duration) error {
	lease.Until = p.Now().Add(term)
	return p.Store.SaveLease(ctx, leaseKey, lease)
}

func (p *Packs) handOver(ctx context.Context, lease *job.Lease) error {
	if err := p.extend(ctx, lease, 0); err != nil {
		return err
	}
	return p.Topics.WakePacker(ctx)
}
