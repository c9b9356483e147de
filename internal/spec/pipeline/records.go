package pipeline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/policy"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Record returns a pipeline's first record. If any of its jobs would be rejected, the whole is, for that job's reason.
// stored is where the plan is to be kept.
func Record(
	a job.Arrival, req request.Request, cfg *config.Config, origin job.Origin, plan *Plan, stored job.Object, now time.Time,
) job.Record {
	jobs := plan.Jobs()
	spec := job.Spec{
		Origin: origin, Queue: cmp.Or(req.Queue, api.DefaultQueue), After: req.After,
		Pipeline: &job.Pipeline{Plan: stored, Jobs: len(jobs)},
	}
	for _, step := range plan.Steps {
		spec.Pipeline.Steps = append(spec.Pipeline.Steps, step.Name)
	}
	record := a.Accept(spec, now)
	record.Steps = plan.counts()

	maker, writers := NewMaker(&record, req, cfg, plan), outputWriters{}
	for _, j := range jobs {
		made := maker.Record(j, now)
		if made.State == api.Rejected {
			return a.Reject(made.Reason, describe(j)+": "+made.Message, now)
		}
		if err := writers.add(j, made.Spec); err != nil {
			return a.Reject(api.ReasonInvalid, describe(j)+": "+err.Error(), now)
		}
		for _, warning := range made.Warnings {
			record.Warn(j.Step.Name + ": " + warning)
		}
	}
	return record
}

func describe(j Job) string {
	if j.Item.From == "" {
		return "step " + j.Step.Name
	}
	return fmt.Sprintf("%s: step %s of %s", j.Item.From, j.Step.Name, document.Quote(j.Item.Key))
}

// outputWriters has the item that writes each file.
type outputWriters map[stepOutput]string

type stepOutput struct {
	step string
	file api.Location
}

// add refuses a file that two items of a step would write, since either job would then pass for the other.
func (w outputWriters) add(j Job, spec *job.Spec) error {
	for _, file := range spec.RequiredOutputs(time.Time{}) {
		output := stepOutput{j.Step.Name, file.Location}
		if other, isTaken := w[output]; isTaken && other != j.Item.Key {
			return fmt.Errorf("%s: %s is also written for %s; put the item's key in the path",
				file.Role, file.Location, document.Quote(other))
		}
		w[output] = j.Item.Key
	}
	return nil
}

// Maker makes the records of one pipeline's jobs.
type Maker struct {
	pipeline  *job.Record
	cfg       *config.Config
	plan      *Plan
	templates map[string]request.Request
}

// NewMaker is for a pipeline's record and its request.
func NewMaker(pipeline *job.Record, req request.Request, cfg *config.Config, plan *Plan) *Maker {
	m := &Maker{pipeline: pipeline, cfg: cfg, plan: plan, templates: map[string]request.Request{}}
	for _, step := range req.OrderedSteps() {
		m.templates[step.Name] = step.Template
	}
	return m
}

// Record returns a job's first record: a queued job, or a rejection.
func (m *Maker) Record(j Job, now time.Time) job.Record {
	earlier, origin := m.plan.earlier(j), m.pipeline.Spec.Origin
	a := job.Arrival{
		ID: m.plan.ID(m.pipeline.ID, j), Name: j.Step.Name, Nonce: m.pipeline.Nonce, Source: api.Source{Type: api.FromPipeline},
		Pipeline: m.pipeline.ID, Step: j.Step.Name, Item: j.Item.Key, RetryOf: earlier.ID, Tasks: earlier.Tasks,
		SubmittedBy: m.pipeline.SubmittedBy,
	}
	req, err := m.request(j)
	if err != nil {
		return a.Reject(api.ReasonInvalid, err.Error(), now)
	}
	if stored := m.pipeline.Spec.Pipeline.Plan; j.Step.Once {
		// Each file has a folder of its own, since a job is shown the whole folder of an input.
		origin.Items = &api.Location{Bucket: stored.URI.Bucket, Name: stored.URI.Folder().Name + j.Step.Name + "/items.json"}
		a.Gather = &job.Gather{Plan: stored, Needs: j.Step.Needs}
	}
	a.Labels, a.Queue, a.Request = req.Labels, req.Queue, req.JSON()
	a.Digest = job.Digest(a.Request)
	if rule := m.pipeline.Source.Rule; rule != "" {
		a.ForRules = []string{rule}
	}
	return policy.FirstRecord(a, req, m.cfg, origin, now)
}

// request returns the ordinary request that a job amounts to.
func (m *Maker) request(j Job) (request.Request, error) {
	var errs document.Errors
	req := m.templates[j.Step.Name].FillItem(func(variable string) (string, error) {
		name := strings.TrimPrefix(variable, request.ItemPrefix)
		value, isKnown := j.Item.Values[name]
		if !isKnown {
			return "", fmt.Errorf("the item has no value %s", document.Quote(name))
		}
		return value, nil
	}, &errs)
	req.Name = j.Step.Name
	if j.Step.Once {
		return req, errs.Err()
	}
	for _, needed := range m.plan.needed(j) {
		if !m.plan.earlier(needed).Succeeded {
			req.After = append(req.After, m.plan.ID(m.pipeline.ID, needed))
		}
	}
	return req, errs.Err()
}
