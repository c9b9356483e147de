// Package pipelines makes a pipeline's jobs, and reads how they stand.
//
// A pipeline is a record that package reconcile moves as it does any job. Its jobs are ordinary ones, and
// none of them writes to it. Any number of workers may run at once, and any may stop at any instruction.
package pipelines

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pipeline"
)

// Store keeps records.
type Store interface {
	// Get returns job.ErrNotFound for an unknown id, and a *job.UnreadableError for a record that GetAll skips.
	Get(ctx context.Context, id string) (job.Record, error)
	// GetAll returns those of the records that exist, by id.
	GetAll(ctx context.Context, ids []string) (map[string]job.Record, error)
	// SaveAll stores all of the records and updates their versions, or returns job.ErrConflict if any has changed.
	SaveAll(ctx context.Context, records []job.Record) error
	// Unfinished returns the newest job of a step, or of any step for "", that has not ended. It returns "" if all have.
	Unfinished(ctx context.Context, run job.PipelineRun, step string) (string, error)
	// Uncancelled returns up to limit jobs that have not ended and have not been told to, the newest first.
	Uncancelled(ctx context.Context, run job.PipelineRun, limit int) ([]string, error)
	// JobsOf yields all of a pipeline's jobs.
	JobsOf(ctx context.Context, run job.PipelineRun) iter.Seq2[job.Record, error]
}

// Reader reads Cloud Storage.
type Reader interface {
	// Read returns job.ErrNoObject if there is none. Generation 0 is the present one.
	Read(ctx context.Context, at api.Location, generation, limit int64) ([]byte, error)
}

// Objects is the work bucket.
type Objects interface {
	Reader
	// Create writes an object, unless there is one of that name.
	Create(ctx context.Context, at api.Location, content []byte) error
}

// Enqueuer hands jobs to another worker.
type Enqueuer interface {
	Enqueue(ctx context.Context, ids []string) error
}

// Pipelines holds what pipelines need. Every field but Pace is required.
type Pipelines struct {
	Config   *config.Config
	Store    Store
	Objects  Objects
	Enqueuer Enqueuer
	Now      func() time.Time
	Pace     Pace
}

const (
	// bucketTimeout bounds one call to the work bucket.
	bucketTimeout = time.Minute
	readBatch     = 300
	cancelBatch   = 200
)

// ReadPlan returns an error that wraps job.ErrPlanLost or job.ErrWorkBucket.
func ReadPlan(ctx context.Context, objects Reader, stored job.Object) (*pipeline.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	content, err := objects.Read(ctx, stored.URI, 0, pipeline.MaxPlanSize)
	switch {
	case errors.Is(err, job.ErrNoObject):
		return nil, fmt.Errorf("%w: %s was deleted, or has expired", job.ErrPlanLost, stored.URI)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", job.ErrWorkBucket, err)
	}
	return pipeline.Decode(stored, content)
}

// Follow reads what a pipeline's next decision needs. Until the end that is a read or two, however many jobs it has.
func (p *Pipelines) Follow(ctx context.Context, record *job.Record) (facts job.PipelineFacts, err error) {
	run := record.PipelineRun()
	if record.State == api.Stopping {
		facts.Uncancelled, err = p.Store.Uncancelled(ctx, run, cancelBatch)
		if err != nil || len(facts.Uncancelled) > 0 {
			return facts, err
		}
	}
	facts.Unfinished, err = p.findUnfinished(ctx, record, []string{""})
	if err != nil || facts.Unfinished != "" {
		return facts, err
	}
	facts.Tally = job.NewTally(record)
	for ended, err := range p.Store.JobsOf(ctx, run) {
		if err != nil {
			return facts, err
		}
		facts.Tally.Add(&ended)
	}
	return facts, nil
}

// findUnfinished prefers the job that is awaited already, since a change of that is a write.
// Otherwise it takes the newest, which is likely among the last to end.
func (p *Pipelines) findUnfinished(ctx context.Context, waiter *job.Record, steps []string) (string, error) {
	found, err := p.Store.GetAll(ctx, waiter.Awaits)
	if err != nil {
		return "", err
	}
	for id, awaited := range found {
		if !awaited.State.Terminal() {
			return id, nil
		}
	}
	for _, step := range steps {
		id, err := p.Store.Unfinished(ctx, waiter.PipelineRun(), step)
		if err != nil || id != "" {
			return id, err
		}
	}
	return "", nil
}

// Gather reads what the next decision of a job that runs once needs. When all that
// it needs has succeeded, it writes the file of items. Those jobs were all stored before this one.
func (p *Pipelines) Gather(ctx context.Context, once *job.Record) (facts job.PipelineFacts, err error) {
	facts.Unfinished, err = p.findUnfinished(ctx, once, once.Gather.Needs)
	if err != nil || facts.Unfinished != "" {
		return facts, err
	}
	plan, trouble := ReadPlan(ctx, p.Objects, once.Gather.Plan)
	if trouble != nil {
		return job.PipelineFacts{Trouble: trouble}, nil
	}
	gathering := pipeline.NewGathering(plan, once)
	for ids := range slices.Chunk(gathering.IDs(), readBatch) {
		found, err := p.Store.GetAll(ctx, ids)
		if err != nil {
			return facts, err
		}
		for _, needed := range found {
			gathering.Add(&needed)
		}
	}
	content, unmet := gathering.File()
	if unmet.Reason != "" {
		return job.PipelineFacts{Unmet: unmet}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	if err := p.Objects.Create(ctx, *once.Spec.Items, content); err != nil {
		facts.Trouble = fmt.Errorf("%w: %w", job.ErrWorkBucket, err)
	}
	return facts, nil
}
