package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/pipelines"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pipeline"
	"github.com/chutejobs/chute/internal/spec/policy"
	"github.com/chutejobs/chute/internal/spec/sheet"
)

// refusal is why a pipeline cannot run. Any other error in planning one may be temporary.
type refusal struct {
	error
	reason api.Reason
}

// invalid makes a refusal of an error that the request or its files are at fault for.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err, api.ReasonInvalid}
}

// pipelineRecord returns a pipeline's first record, and writes the plan that the record names.
// If the record is then not stored, nothing refers to the plan, and it expires.
func (in *Intake) pipelineRecord(ctx context.Context, s Submission, nonce string) (job.Record, error) {
	a := s.arrival(nonce)
	plan, err := in.plan(ctx, s)
	if refused, isRefused := errors.AsType[refusal](err); isRefused {
		return a.Reject(refused.reason, refused.Error(), in.Now()), nil
	}
	if err != nil {
		return job.Record{}, err
	}
	content := plan.Encode()
	if len(content) > pipeline.MaxPlanSize {
		message := fmt.Sprintf("its items pass the limit of %d MiB", pipeline.MaxPlanSize>>20)
		return a.Reject(api.ReasonInvalid, message, in.Now()), nil
	}
	at := pipeline.Location(in.WorkBucket, job.PipelineRun{ID: a.ID, Nonce: nonce})
	record := pipeline.Record(a, s.Request, in.Config, s.Origin, plan, job.Object{URI: at, SHA256: job.SHA256(content)}, in.Now())
	if record.State == api.Rejected {
		return record, nil
	}
	return record, in.Work.Create(ctx, at, content)
}

func (in *Intake) plan(ctx context.Context, s Submission) (*pipeline.Plan, error) {
	if s.resumes != nil {
		return in.resumedPlan(ctx, s)
	}
	items, err := s.readItems(ctx, in.Objects, in.Config)
	if errors.Is(err, job.ErrNoObject) || errors.Is(err, job.ErrDenied) {
		return nil, invalid(fmt.Errorf("each: %w", err))
	}
	return pipeline.NewPlan(s.Request, items), err
}

// readItems returns the items of a pipeline's submission, as they are now.
func (s Submission) readItems(ctx context.Context, objects Objects, cfg *config.Config) ([]pipeline.Item, error) {
	switch each := s.Request.Each; {
	case each != nil && each.Rows != "":
		return s.readSheet(ctx, objects, cfg)
	case each != nil && each.Files != "":
		return s.listFiles(ctx, objects, cfg)
	}
	items, err := pipeline.Listed(s.Request)
	return items, invalid(err)
}

func (s Submission) readSheet(ctx context.Context, objects Objects, cfg *config.Config) ([]pipeline.Item, error) {
	at, err := pipeline.SheetOf(s.Request, s.Origin.Folder)
	if err != nil {
		return nil, invalid(err)
	}
	if err := policy.CheckItems(cfg, s.Request, s.Origin, at.Bucket); err != nil {
		return nil, refusal{err, api.ReasonDenied}
	}
	generation := s.Origin.Generations[at.String()]
	// One byte past the limit is enough to refuse the file.
	content, err := objects.Read(ctx, at, generation, sheet.MaxSize+1)
	switch {
	case errors.Is(err, job.ErrNoObject) && generation != 0:
		return nil, invalid(fmt.Errorf("each.rows: %s was deleted or replaced after the upload that started this pipeline", at))
	case errors.Is(err, job.ErrNoObject):
		return nil, invalid(fmt.Errorf("each.rows: %s does not exist", at))
	case err != nil:
		return nil, err
	}
	items, err := pipeline.FromSheet(s.Request, at.String(), content)
	return items, invalid(err)
}

func (s Submission) listFiles(ctx context.Context, objects Objects, cfg *config.Config) ([]pipeline.Item, error) {
	search, err := pipeline.NewSearch(s.Request, s.Origin.Folder)
	if err != nil {
		return nil, invalid(err)
	}
	if err := policy.CheckItems(cfg, s.Request, s.Origin, search.Prefix.Bucket); err != nil {
		return nil, refusal{err, api.ReasonDenied}
	}
	for o, err := range objects.List(ctx, search.Prefix) {
		if err != nil {
			return nil, err
		}
		if err := search.Add(o); err != nil {
			return nil, invalid(err)
		}
	}
	items, err := search.Items()
	return items, invalid(err)
}

// resumedPlan has the items of the pipeline that is run again. If that one succeeded, all its jobs run again.
func (in *Intake) resumedPlan(ctx context.Context, s Submission) (*pipeline.Plan, error) {
	old := s.resumes
	oldPlan, err := pipelines.ReadPlan(ctx, in.Objects, old.Spec.Pipeline.Plan)
	if errors.Is(err, job.ErrPlanLost) {
		return nil, invalid(fmt.Errorf("%s %w: %w; send its request again, with a new key", old.ID, ErrCannotRetry, err))
	}
	if err != nil {
		return nil, err
	}
	if oldPlan.HasItems() != (s.Request.Each != nil) {
		const format = "%s %w by its current rule, which has gained or lost `each`; upload its file again"
		return nil, invalid(fmt.Errorf(format, old.ID, ErrCannotRetry))
	}
	plan := pipeline.NewPlan(s.Request, oldPlan.Items)
	if old.State == api.Succeeded {
		return plan, nil
	}
	// The old pipeline's jobs do not show what its first resume has done.
	if old.RetriedAs != "" && old.RetriedAs != s.ID() {
		return nil, invalid(fmt.Errorf("%s %w: it was already resumed, as %s; retry that", old.ID, ErrCannotRetry, old.RetriedAs))
	}
	endings := map[string]pipeline.Ending{}
	for ids := range slices.Chunk(oldPlan.IDs(old.ID), readBatch) {
		latest, err := retries.Latest(ctx, in.Records, ids)
		if err != nil {
			return nil, err
		}
		for id, record := range latest {
			endings[id] = pipeline.EndingOf(&record)
		}
	}
	if err := plan.Resume(old.ID, oldPlan, endings, !s.isRevised); err != nil {
		return nil, invalid(fmt.Errorf("%s %w yet: %w", old.ID, ErrCannotRetry, err))
	}
	return plan, nil
}
