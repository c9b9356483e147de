package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/pipeline"
	"github.com/chutejobs/chute/internal/spec/policy"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Pace is how much of a pipeline is made at a time.
type Pace struct {
	// JobsPerCommit is also the most ids in one message to other workers.
	JobsPerCommit int
	// CommitsPerCall keeps one call far from a function's time limit.
	CommitsPerCall int
}

var defaultPace = Pace{JobsPerCommit: 200, CommitsPerCall: 10}

// Expand makes some of the jobs that a pipeline has left to make, and updates its record.
//
// Each batch is stored in one commit with the pipeline's count of what it has made, on condition that the
// pipeline is unchanged. So no job is made twice or after a cancel, wherever a worker stops.
func (p *Pipelines) Expand(ctx context.Context, record *job.Record) error {
	plan, err := ReadPlan(ctx, p.Objects, record.Spec.Pipeline.Plan)
	if err != nil {
		return err
	}
	req, err := request.Parse("", record.Request)
	if err != nil {
		return fmt.Errorf("%w: this version of Chute does not take its request: %w", job.ErrPlanLost, err)
	}
	jobs, maker := plan.Jobs(), pipeline.NewMaker(record, req, p.Config, plan)
	pace := cmp.Or(p.Pace, defaultPace)
	for commits := 0; commits < pace.CommitsPerCall && record.NeedsExpansion(); commits++ {
		var batch []job.Record
		now := p.Now()
		for _, j := range jobs[record.Expanded:min(record.Expanded+pace.JobsPerCommit, len(jobs))] {
			batch = append(batch, maker.Record(j, now))
		}
		if err := p.commit(ctx, record, batch[:job.FitCommit(batch, pace.JobsPerCommit)]); err != nil {
			return err
		}
	}
	return nil
}

// commit stores the jobs with the pipeline's next record, in place of whatever holds their ids.
func (p *Pipelines) commit(ctx context.Context, record *job.Record, batch []job.Record) error {
	if err := p.save(ctx, record, batch); !errors.Is(err, job.ErrConflict) {
		return err
	}
	if err := p.takeIDs(ctx, record, batch); err != nil {
		return err
	}
	if err := p.save(ctx, record, batch); !errors.Is(err, job.ErrConflict) {
		return err
	}
	return p.explainConflict(ctx, batch)
}

// save makes one try at the commit, and hands on the jobs that do not wait for each other.
func (p *Pipelines) save(ctx context.Context, record *job.Record, batch []job.Record) error {
	stored, due := awaitSiblings(batch)
	stored = append(stored, job.Expand(*record, len(batch), p.Now()))
	if err := p.Store.SaveAll(ctx, stored); err != nil {
		return err
	}
	*record = stored[len(stored)-1]
	if len(due) > 0 {
		_ = p.Enqueuer.Enqueue(ctx, due) // They are due, so Sweep finds them if this fails.
	}
	return nil
}

// awaitSiblings starts the wait of each job that needs only others in the batch, which saves it a reconcile.
// It returns all the records, and the ids of the other jobs.
func awaitSiblings(batch []job.Record) (records []job.Record, due []string) {
	live := map[string]bool{}
	isElsewhere := func(id string) bool { return !live[id] }
	for _, r := range batch {
		if len(r.Awaits) == 0 || r.CancelRequested || slices.ContainsFunc(r.Awaits, isElsewhere) {
			due = append(due, r.ID)
		} else {
			r = job.AwaitSiblings(r, r.CreatedAt)
		}
		live[r.ID] = r.State != api.Rejected
		records = append(records, r)
	}
	return records, due
}

// takeIDs prepares the jobs to replace what holds their ids: an early cancel, or the job of an expired pipeline.
// It returns job.ErrConflict if the pipeline has changed, since its own jobs may then be what holds them.
func (p *Pipelines) takeIDs(ctx context.Context, record *job.Record, batch []job.Record) error {
	ids := []string{record.ID}
	for i := range batch {
		ids = append(ids, batch[i].ID)
	}
	holders, err := p.Store.GetAll(ctx, ids)
	if err != nil {
		return err
	}
	if !holders[record.ID].Version.Equal(record.Version) {
		return job.ErrConflict
	}
	for i := range batch {
		holder := holders[batch[i].ID]
		batch[i].Version = holder.Version
		if holder.IsPlaceholder() {
			policy.InheritCancel(p.Config, &batch[i], &holder)
		}
	}
	return nil
}

// explainConflict returns a *job.UnreadableError if a record that takeIDs could not see holds a job's id,
// since every later commit would meet that too. Otherwise the conflict was with another worker.
func (p *Pipelines) explainConflict(ctx context.Context, batch []job.Record) error {
	for i := range batch {
		if !batch[i].Version.IsZero() {
			continue
		}
		if _, err := p.Store.Get(ctx, batch[i].ID); !errors.Is(err, job.ErrNotFound) {
			return cmp.Or(err, job.ErrConflict)
		}
	}
	return job.ErrConflict
}
