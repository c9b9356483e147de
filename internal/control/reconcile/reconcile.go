// Package reconcile is the one loop that moves every job: read the record,
// observe the backend, decide, write on condition, act.
//
// Any number of workers may reconcile one job at once, and any of them may stop at
// any instruction. Only a failure of the store is returned as an error, for which
// the caller's event is delivered again. Other failures go into the record, whose
// timer brings the next try.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
)

// Store keeps records.
type Store interface {
	// Get returns job.ErrNotFound for an unknown id.
	Get(ctx context.Context, id string) (job.Record, error)
	// GetAll returns those of the records that exist, by id.
	GetAll(ctx context.Context, ids []string) (map[string]job.Record, error)
	// Dependents returns the jobs that await one or, with onlyFirst, that await it before any other.
	Dependents(ctx context.Context, id string, onlyFirst bool) ([]string, error)
	// Ended returns those of the jobs that have ended, and CountLive counts those that have not.
	// Both may miss a job that an earlier release wrote.
	Ended(ctx context.Context, ids []string) (succeeded, unsuccessful []string, err error)
	CountLive(ctx context.Context, ids []string) (int, error)
	// Save returns job.ErrConflict unless the record's version is the stored one.
	Save(ctx context.Context, record *job.Record) error
}

// Files checks a job's objects in Cloud Storage.
type Files interface {
	CheckInputs(ctx context.Context, spec *job.Spec) job.FileCheck
	// CheckOutputs takes an output that was written before since as missing.
	CheckOutputs(ctx context.Context, spec *job.Spec, since time.Time) job.FileCheck
	// ReadAccounts leaves out those that it cannot read.
	ReadAccounts(ctx context.Context, folder api.Location, numbers []int) map[int]protocol.Account
}

// EventPublisher publishes completion events.
type EventPublisher interface {
	PublishEvent(ctx context.Context, event job.Event) error
}

// Queues admits the jobs that wait in line.
type Queues interface {
	Limited(queue string) bool
	// Admit admits all that the queue has room for, and enqueues those jobs.
	Admit(ctx context.Context, queue string) error
}

// Holds knows which jobs may not begin an attempt.
type Holds interface {
	Of(ctx context.Context, record *job.Record) (job.Hold, error)
}

// Packs looks after the jobs that share machines.
type Packs interface {
	// Wake is for a job that has begun to wait for a pack.
	Wake(ctx context.Context)
	// Withdraw tells a member's agent of its cancel, and reports whether the member is sure never to start.
	Withdraw(ctx context.Context, member *job.Record) (bool, error)
	// Release gives an outcome to each job that an ended pack still has.
	Release(ctx context.Context, pack *job.Record) error
	IsEmpty(ctx context.Context, pack string) (bool, error)
}

// Pipelines makes a pipeline's jobs, and reads how they stand.
type Pipelines interface {
	// Expand makes some of the jobs that are left to make, and updates the record.
	Expand(ctx context.Context, pipeline *job.Record) error
	Follow(ctx context.Context, pipeline *job.Record) (job.PipelineFacts, error)
	// Gather is for a job that runs once for all items.
	Gather(ctx context.Context, once *job.Record) (job.PipelineFacts, error)
}

// Enqueuer hands jobs to another worker, which calls ReconcileAll.
type Enqueuer interface {
	Enqueue(ctx context.Context, ids []string) error
}

// Reconciler holds what the loop needs. Every field is required.
type Reconciler struct {
	Store     Store
	Backend   backend.Runner
	Files     Files
	Events    EventPublisher
	Queues    Queues
	Holds     Holds
	Packs     Packs
	Pipelines Pipelines
	Enqueuer  Enqueuer
	Retention time.Duration
	Now       func() time.Time
	Log       *slog.Logger
}

// maxConflicts bounds the rereads of one reconcile. Each conflict means that another worker made progress.
const maxConflicts = 10

// Start records a new job and takes it as far as it can go. It returns nil once
// the record is stored, and job.ErrConflict if another was stored first.
func (r *Reconciler) Start(ctx context.Context, record job.Record) error {
	p := r.newPass(record, nil)
	err := p.advance(ctx)
	if p.stored == nil {
		return err
	}
	if errors.Is(err, job.ErrConflict) {
		err = r.change(ctx, job.Hint{JobID: record.ID, Attempt: p.launched}, func(next *pass) error {
			next.noteUnsent(p.unsent)
			return nil
		})
	}
	if err != nil {
		p.log.WarnContext(ctx, "recorded, but the next step is left to Sweep", "error", err)
	}
	return nil
}

// Reconcile brings a job up to date. A hint for an unknown job is ignored.
func (r *Reconciler) Reconcile(ctx context.Context, hint job.Hint) error {
	if err := r.change(ctx, hint, func(*pass) error { return nil }); !errors.Is(err, job.ErrNotFound) {
		return err
	}
	return nil
}

// Cancel ends a job. It returns job.ErrNotFound for an unknown one, whose cancel is for the caller to keep.
func (r *Reconciler) Cancel(ctx context.Context, id string) error {
	return r.change(ctx, job.Hint{JobID: id}, func(p *pass) error {
		if !p.record.State.Terminal() {
			p.record.CancelRequested = true
		}
		return nil
	})
}

// change reconciles a job after applying edit to its record, and starts again on a conflict.
func (r *Reconciler) change(ctx context.Context, hint job.Hint, edit func(*pass) error) error {
	var unsent job.Call
	for range maxConflicts {
		stored, err := r.Store.Get(ctx, hint.JobID)
		if err != nil {
			return err
		}
		if stored.IsPlaceholder() {
			return nil
		}
		p := r.newPass(stored, &stored)
		p.noteUnsent(unsent)
		p.stopStray(ctx, hint.Attempt)
		if err = edit(p); err == nil {
			err = p.advance(ctx)
		}
		if !errors.Is(err, job.ErrConflict) {
			return err
		}
		// The attempt may have ended while this worker was launching it.
		hint.Attempt, unsent = p.launched, p.unsent
	}
	return fmt.Errorf("job %s changed %d times during one reconcile", hint.JobID, maxConflicts)
}

func (r *Reconciler) newPass(record job.Record, stored *job.Record) *pass {
	return &pass{Reconciler: r, record: record, stored: stored, log: r.Log.With(logwriter.JobID, record.ID)}
}
