// Package admission lets waiting jobs through their queue's limits, and chooses
// between a cluster and the target after it.
//
// It keeps no ledger that a crash could spoil: what a queue holds is counted
// from the job records on each pass. Any number of admitters may run at once.
package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
)

// Store keeps records and fences.
type Store interface {
	AdmissionFence(ctx context.Context, name string) (job.AdmissionFence, error)
	// Usage sums the claims of a queue's live attempts. It may count one that ends meanwhile.
	// commonSizes, from the queue's fence, changes only what that costs.
	Usage(ctx context.Context, name string, commonSizes []string) (quota.Usage, error)
	// NextLane returns the first jobs of the lane that follows a job's, or of the first lane for nil.
	NextLane(ctx context.Context, queue string, after *job.Record, limit int) ([]job.Record, error)
	// Behind returns the jobs that follow one in its lane.
	Behind(ctx context.Context, record *job.Record, limit int) ([]job.Record, error)
	// SentTo returns the jobs with an attempt on the cluster that does not run yet.
	SentTo(ctx context.Context, nodesKey string) ([]job.Record, error)
	// Commit stores all of the fences and records, or returns job.ErrConflict if any has changed.
	Commit(ctx context.Context, fences []job.AdmissionFence, records []job.Record) error
	// Lines returns the queues in which some job waits.
	Lines(ctx context.Context) ([]string, error)
	// SetAside takes all of the jobs out of their line, or returns job.ErrConflict if any has changed.
	SetAside(ctx context.Context, jobs []quota.OversizeJob) error
	// SmallestOversize returns, for each queue and resource, the least that a job which is set aside needs.
	SmallestOversize(ctx context.Context) ([]quota.Oversize, error)
	// PutBack returns up to limit jobs to their line, of those that need no more than most, and says how many.
	PutBack(ctx context.Context, most quota.Oversize, limit int) (int, error)
}

// Enqueuer has admitted jobs reconciled by another worker.
type Enqueuer interface {
	Enqueue(ctx context.Context, ids []string) error
}

// Holds knows which jobs may not begin an attempt.
type Holds interface {
	Of(ctx context.Context, record *job.Record) (job.Hold, error)
}

// Admitter holds what admission needs. Every field but SlowLine is required.
type Admitter struct {
	Store    Store
	Survey   Survey
	Enqueuer Enqueuer
	Holds    Holds
	// Limits gives today's limits, which are empty for a queue without any.
	Limits func(name string) quota.Limits
	Now    func() time.Time
	// SlowLine is how long AdmitAll serves one line before it also starts on the next. Zero means until it is done.
	SlowLine time.Duration
}

const (
	// maxConflicts bounds the commits that fail in a row. Each means that another admitter made progress.
	maxConflicts = 10
	// maxBatches bounds one call. Sweep goes on from there.
	maxBatches = 200
	// These keep a commit far below Firestore's 10 MiB.
	batchJobs  = 100
	batchBytes = 4 << 20
	// batchOversize is how many jobs one commit sets aside or puts back.
	batchOversize = 200
	// maxUnreadClusters ends a batch, so that waiting for clusters cannot use up the caller's time before the commit.
	maxUnreadClusters = 2
)

// Limited reports whether a queue's jobs must wait for admission.
func (a *Admitter) Limited(name string) bool { return len(a.Limits(name)) > 0 }

// Admit admits all that a queue has room for.
func (a *Admitter) Admit(ctx context.Context, name string) error {
	if err := inBatches(func() (bool, error) { return a.admitBatch(ctx, name) }); err != nil {
		return fmt.Errorf("admit jobs of the queue %s: %w", name, err)
	}
	return nil
}

// AdmitAll serves every line, in case the worker that moved it died or a limit has been raised.
func (a *Admitter) AdmitAll(ctx context.Context) error {
	putBackErr := a.putBackAll(ctx)
	names, linesErr := a.Store.Lines(ctx)
	errs := parallel.Each(ctx, parallel.Limit{Calls: 1, SlowAfter: a.SlowLine}, names, a.Admit)
	return errors.Join(append(errs, putBackErr, linesErr)...)
}

// inBatches calls next while it has more to do, and again after a conflict.
func inBatches(next func() (more bool, err error)) error {
	for conflicts, batches := 0, 0; batches < maxBatches; {
		switch more, err := next(); {
		case errors.Is(err, job.ErrConflict) && conflicts < maxConflicts:
			conflicts++
		case err != nil || !more:
			return err
		default:
			conflicts, batches = 0, batches+1
		}
	}
	return nil
}

func (a *Admitter) admitBatch(ctx context.Context, name string) (more bool, err error) {
	if a.Limited(name) {
		// The count costs far more than this look. The line is read again after it, or a job could pass one that came between.
		if first, err := a.Store.NextLane(ctx, name, nil, 1); len(first) == 0 {
			return false, err
		}
	}
	b := batch{Admitter: a, queue: name, rooms: map[string]room{}}
	pass, err := b.begin(ctx)
	if err != nil {
		return false, err
	}
	if !pass.Full() {
		if more, err = b.fill(ctx, pass); err != nil {
			return false, err
		}
	}
	if err := b.commit(ctx); err != nil {
		return false, err
	}
	if len(b.oversize) == 0 {
		return more, nil
	}
	return more, a.Store.SetAside(ctx, b.oversize)
}

// batch collects the admissions of one commit.
type batch struct {
	*Admitter
	queue  string
	fences []job.AdmissionFence
	// hasNewSizes is set if the queue's fence is worth writing even without an admission.
	hasNewSizes    bool
	rooms          map[string]room
	unreadClusters int
	admitted       []job.Record
	held           []job.Record
	bytes          int
	oversize       []quota.OversizeJob
}

// begin reads the queue's fence, which must come before the count that it guards.
func (b *batch) begin(ctx context.Context) (*quota.AdmissionPass, error) {
	if !b.Limited(b.queue) {
		return quota.NewAdmissionPass(nil, nil), nil
	}
	fence, err := b.Store.AdmissionFence(ctx, job.QueueFence(b.queue))
	if err != nil {
		return nil, err
	}
	usage, err := b.Store.Usage(ctx, b.queue, fence.CommonSizes)
	if err != nil {
		return nil, err
	}
	b.hasNewSizes = slices.ContainsFunc(usage.CommonSizes, func(size string) bool {
		return !slices.Contains(fence.CommonSizes, size)
	})
	fence.CommonSizes = usage.CommonSizes
	b.fences = append(b.fences, fence)
	return quota.NewAdmissionPass(b.Limits(b.queue), usage.Held), nil
}

// fill goes down the line, and reports whether it stopped only because the batch is full.
func (b *batch) fill(ctx context.Context, pass *quota.AdmissionPass) (bool, error) {
	line, err := readLine(ctx, b.Store, b.queue)
	for err == nil && len(line) > 0 && !pass.Full() {
		if b.isFull() {
			return true, nil
		}
		record := line.first()
		var hold job.Hold
		if hold, err = b.Holds.Of(ctx, &record); err != nil {
			return false, err
		}
		if hold.Holds() {
			b.held = append(b.held, job.ApplyHold(record, hold, b.Now()))
			b.bytes += len(job.Encode(record))
			line, err = line.advance(ctx, b.Store)
			continue
		}
		switch pass.Offer(record.Claim()) {
		case quota.HoldAll:
			return false, nil
		case quota.HoldLane:
			line = line[1:]
			continue
		case quota.Admit:
			if record, err = b.assignTarget(ctx, pass, record); err != nil {
				return false, err
			}
			b.admitted = append(b.admitted, record)
			b.bytes += len(job.Encode(record))
		case quota.Skip:
			b.oversize = append(b.oversize, b.Limits(b.queue).OversizeJob(record))
		}
		line, err = line.advance(ctx, b.Store)
	}
	return false, err
}

func (b *batch) isFull() bool {
	return len(b.admitted)+len(b.held) == batchJobs || b.bytes > batchBytes ||
		len(b.oversize) == batchOversize || b.unreadClusters == maxUnreadClusters
}

// commit stores the admissions together with the fences, and has the jobs launched.
func (b *batch) commit(ctx context.Context) error {
	if len(b.admitted)+len(b.held) == 0 && !b.hasNewSizes {
		return nil
	}
	// Reading a cluster can take longer than a pause takes to come into force.
	for i := range b.admitted {
		if hold, err := b.Holds.Of(ctx, &b.admitted[i]); err != nil || hold.Holds() {
			return cmp.Or(err, job.ErrConflict)
		}
	}
	if err := b.Store.Commit(ctx, b.fences, slices.Concat(b.admitted, b.held)); err != nil || len(b.admitted) == 0 {
		return err
	}
	ids := make([]string, len(b.admitted))
	for i, record := range b.admitted {
		ids[i] = record.ID
	}
	return b.Enqueuer.Enqueue(ctx, ids)
}
