package store

import (
	"context"
	"fmt"
	"iter"
	"maps"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// These tags are each followed by a run of a pipeline, and some then by a step.
const (
	runTag         = "run:"
	unfinishedTag  = "unfinished:"
	uncancelledTag = "uncancelled:"
	causeTag       = "cause:"
)

// pipelineTag is followed by the id of a job's pipeline.
const pipelineTag = "pipeline:"

// pipelineRuleTag is followed by the rule that started a job's pipeline.
const pipelineRuleTag = "pipeline-rule:"

func stepTag(tag string, run job.PipelineRun, step string) string {
	return tag + run.String() + "/" + step
}

func classTag(class job.StepClass) string { return "step-" + string(class) + ":" }

func pipelineTags(r *job.Record) []string {
	if r.Pipeline == "" {
		return nil
	}
	run := r.PipelineRun()
	all := []string{stepTag(runTag, run, "")}
	if class := r.StepClass(); class != job.StepWaiting {
		all = append(all, stepTag(classTag(class), run, r.Step))
	}
	for _, rule := range r.ForRules {
		all = append(all, pipelineRuleTag+rule)
	}
	if r.IsCause() {
		all = append(all, stepTag(causeTag, run, ""))
	}
	if r.State.Terminal() {
		return all
	}
	all = append(all, stepTag(unfinishedTag, run, ""), stepTag(unfinishedTag, run, r.Step))
	if !r.CancelRequested {
		all = append(all, stepTag(uncancelledTag, run, ""))
	}
	return all
}

func (s *Store) withStepTag(tag string, run job.PipelineRun, step string) firestore.Query {
	return withAnyTag(s.inShards(plainShards, shards), []string{stepTag(tag, run, step)})
}

// Unfinished returns the newest job of a step, or of any step for "", that has not ended. It returns "" if all have.
// It passes over a record that cannot be decoded, which would never end.
func (s *Store) Unfinished(ctx context.Context, run job.PipelineRun, step string) (string, error) {
	isUnfinished := func(r *job.Record) bool { return !r.State.Terminal() }
	records, err := s.first(ctx, s.withStepTag(unfinishedTag, run, step), 1, isUnfinished)
	if err != nil {
		return "", fmt.Errorf("find the unfinished jobs of %s: %w", run.ID, err)
	}
	if len(records) == 0 {
		return "", nil
	}
	return records[0].ID, nil
}

// Uncancelled returns up to limit jobs that have not ended and have not been told to, the newest first.
func (s *Store) Uncancelled(ctx context.Context, run job.PipelineRun, limit int) (ids []string, _ error) {
	isUncancelled := func(r *job.Record) bool { return !r.State.Terminal() && !r.CancelRequested }
	records, err := s.first(ctx, s.withStepTag(uncancelledTag, run, ""), limit, isUncancelled)
	if err != nil {
		return nil, fmt.Errorf("find the jobs of %s: %w", run.ID, err)
	}
	for i := range records {
		ids = append(ids, records[i].ID)
	}
	return ids, nil
}

// JobsOf yields all of a pipeline's jobs.
func (s *Store) JobsOf(ctx context.Context, run job.PipelineRun) iter.Seq2[job.Record, error] {
	const pageSize = 300
	return s.List(ctx, Filter{tag: stepTag(runTag, run, "")}, pageSize)
}

// Progress returns the counts of a pipeline that has not ended, whose own record does not follow its jobs.
// It costs four reads for each step, and one more for each 1,000 jobs.
func (s *Store) Progress(ctx context.Context, pipeline *job.Record) (map[string]api.StepCounts, error) {
	steps := maps.Clone(pipeline.Steps)
	for step := range steps {
		// A job that ends between two of these is counted in neither, and not in both.
		for _, class := range []job.StepClass{job.StepSucceeded, job.StepFailed, job.StepCancelled, job.StepActive} {
			n, err := count(ctx, s.withStepTag(classTag(class), pipeline.PipelineRun(), step))
			if err != nil {
				return nil, err
			}
			steps[step] = class.AddTo(steps[step], int(n))
		}
	}
	return steps, nil
}

// Failures returns some of the jobs for which a pipeline that has not ended will fail.
func (s *Store) Failures(ctx context.Context, pipeline *job.Record) ([]api.StepFailure, error) {
	causes, err := s.first(ctx, s.withStepTag(causeTag, pipeline.PipelineRun(), ""), job.MaxFailures, (*job.Record).IsCause)
	if err != nil {
		return nil, fmt.Errorf("find the failed jobs of %s: %w", pipeline.ID, err)
	}
	tally := job.NewTally(pipeline)
	for i := range causes {
		tally.Add(&causes[i])
	}
	return tally.Failures(), nil
}

// Causes returns a page of a pipeline's jobs that ended badly, other than for want of another job.
func (s *Store) Causes(ctx context.Context, run job.PipelineRun, after Cursor, size int) (Page, error) {
	return s.Page(ctx, Filter{tag: stepTag(causeTag, run, "")}, after, size)
}
