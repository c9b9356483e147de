package sim

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
)

// pipelineStory is the shape of a pipeline. The checks go by it, and not by the plan that they are checking.
type pipelineStory struct {
	items []string
	steps []pipelineStep
	// troubles has the jobs that do not simply succeed: for the pipeline, and then for each resume of it.
	troubles []troubles
	// resumes is how many times the user resumes it, for as long as it does not succeed.
	resumes int
	// cancelOnly, if set, is the job that the story's cancel is for.
	cancelOnly part
	planFault  planFault
}

type pipelineStep struct {
	name  string
	needs []string
	once  bool
	// yaml has more fields, in flow style.
	yaml string
}

// part is a step for an item, or for none if it runs once.
type part struct{ step, item string }

type troubles map[part][]fate

// planFault makes a plan unreadable once so many jobs are made, until the pipeline is so old.
type planFault struct {
	err      error
	fromJobs int
	until    time.Duration
}

func partOf(r *job.Record) part { return part{r.Step, r.Item} }

func (p *pipelineStory) yaml() string {
	var text strings.Builder
	text.WriteString("\ncommand: [work]\n")
	if len(p.items) > 0 {
		fmt.Fprintf(&text, "each: {values: [%s]}\n", strings.Join(p.items, ", "))
	}
	text.WriteString("steps:\n")
	for _, s := range p.steps {
		result := "gs://data/NUMBER/" + s.name
		if !s.once && len(p.items) > 0 {
			result += "-{{item.value}}"
		}
		fields := fmt.Sprintf("needs: [%s], once: %t", strings.Join(s.needs, ", "), s.once)
		fmt.Fprintf(&text, "  %s: {%s, outputs: {RESULT: %q}, %s}\n", s.name, fields, result, s.yaml)
	}
	return text.String()
}

func (p *pipelineStory) step(name string) pipelineStep {
	return p.steps[slices.IndexFunc(p.steps, func(s pipelineStep) bool { return s.name == name })]
}

func (p *pipelineStory) partsOf(s pipelineStep) (parts []part) {
	if s.once || len(p.items) == 0 {
		return []part{{step: s.name}}
	}
	for _, item := range p.items {
		parts = append(parts, part{s.name, item})
	}
	return parts
}

func (p *pipelineStory) neededBy(waiter part) (parts []part) {
	for _, name := range p.step(waiter.step).needs {
		for _, needed := range p.partsOf(p.step(name)) {
			if waiter.item == "" || needed.item == "" || needed.item == waiter.item {
				parts = append(parts, needed)
			}
		}
	}
	return parts
}

// fatesOf returns a job's fate in each attempt.
func (w *world) fatesOf(o *order, id string) []fate {
	if o.pipeline == nil {
		return o.fates
	}
	r := w.store.peek(id)
	if n := w.resumeNumber(w.store.peek(r.Pipeline)); n < len(o.pipeline.troubles) {
		if fates, isTroubled := o.pipeline.troubles[n][partOf(r)]; isTroubled {
			return fates
		}
	}
	return []fate{succeeds}
}

// resumeNumber is 0 for a pipeline that resumes none.
func (w *world) resumeNumber(pipeline *job.Record) int {
	if pipeline.RetryOf == "" {
		return 0
	}
	return 1 + w.resumeNumber(w.store.peek(pipeline.RetryOf))
}

func (w *world) isOrRetries(id, earlier string) bool {
	return id != "" && (id == earlier || w.isOrRetries(w.store.peek(id).RetryOf, earlier))
}

func (w *world) planFault(at api.Location) error {
	for _, r := range w.store.find(func(r *job.Record) bool { return r.IsPipeline() && r.Spec.Pipeline.Plan.URI == at }) {
		fault := w.orderOf(r.Labels).pipeline.planFault
		if r.Expanded >= fault.fromJobs && w.now.Sub(r.CreatedAt) < fault.until {
			return fault.err
		}
	}
	return nil
}

// watchPipeline is the user, who cancels a pipeline that is half made, or resumes one that has not succeeded.
func (w *world) watchPipeline(before, after *job.Record) {
	if !after.IsPipeline() {
		return
	}
	o := w.orderOf(after.Labels)
	if o.cancel == duringExpansion && before.Expanded == 0 && after.Expanded > 0 && after.RetryOf == "" {
		w.after(0, func() { w.sendCancel(o) })
	}
	if !before.State.Terminal() && w.isToBeResumed(after) {
		attributes := map[string]string{topics.AttrAction: topics.ActionRetry, topics.AttrJobID: after.ID}
		w.after(w.upTo(time.Minute), func() {
			w.note("resume " + after.ID)
			w.publish(intake.Message{Attributes: attributes}, func() {})
		})
	}
}

func (w *world) isToBeResumed(r *job.Record) bool {
	return r.State.Terminal() && r.State != api.Succeeded && w.resumeNumber(r) < w.orderOf(r.Labels).pipeline.resumes
}

// unfinished returns a pipeline's jobs that have not ended and that match, the newest first.
func (s *store) unfinished(run job.PipelineRun, match func(*job.Record) bool) (ids []string, _ error) {
	records, err := s.query("unfinished in "+run.ID, func(r *job.Record) bool {
		return r.Pipeline != "" && r.PipelineRun() == run && !r.State.Terminal() && match(r)
	})
	for _, record := range slices.Backward(records) {
		ids = append(ids, record.ID)
	}
	return ids, err
}

func (s *store) Unfinished(_ context.Context, run job.PipelineRun, step string) (string, error) {
	ids, err := s.unfinished(run, func(r *job.Record) bool { return step == "" || r.Step == step })
	if len(ids) == 0 || s.w.sabotage.hideUnfinished {
		return "", err
	}
	return ids[0], nil
}

// Uncancelled returns one job at most. Several would be cancelled in parallel goroutines, whose order would
// be Go's choice and not the seed's. So each cancel takes many rounds, as that of a large pipeline does.
func (s *store) Uncancelled(_ context.Context, run job.PipelineRun, _ int) ([]string, error) {
	ids, err := s.unfinished(run, func(r *job.Record) bool { return !r.CancelRequested })
	return ids[:min(len(ids), 1)], err
}

func (s *store) JobsOf(_ context.Context, run job.PipelineRun) iter.Seq2[job.Record, error] {
	return func(yield func(job.Record, error) bool) {
		records, err := s.query("jobs of "+run.ID, func(r *job.Record) bool { return r.Pipeline != "" && r.PipelineRun() == run })
		if err != nil {
			yield(job.Record{}, err)
		}
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}
