package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Gathering collects what a job that runs once is told of the jobs that it needs.
type Gathering struct {
	plan     *Plan
	pipeline string
	needed   []Job
	results  map[string]json.RawMessage
	states   map[string]api.State
	size     int
}

// NewGathering is for the job of a step that runs once.
func NewGathering(plan *Plan, once *job.Record) *Gathering {
	step, _ := plan.Step(once.Step)
	return &Gathering{
		plan: plan, pipeline: once.Pipeline, needed: plan.needed(Job{Step: step}),
		results: map[string]json.RawMessage{}, states: map[string]api.State{},
	}
}

// IDs returns the jobs to read.
func (g *Gathering) IDs() []string {
	ids := make([]string, len(g.needed))
	for i, j := range g.needed {
		ids[i] = g.plan.ID(g.pipeline, j)
	}
	return ids
}

// Add takes one of those jobs.
func (g *Gathering) Add(r *job.Record) {
	g.states[r.ID] = r.State
	g.size += len(r.Result)
	if len(r.Result) > 0 && g.size <= MaxPlanSize {
		g.results[r.ID] = r.Result
	}
}

// gatheredItem is an entry of the file of items.
type gatheredItem struct {
	Key    string            `json:"key"`
	Values map[string]string `json:"values"`
	// Results has, by step, the result of each needed job that has one.
	Results map[string]json.RawMessage `json:"results"`
}

// File returns the content of the file of items, or why the job cannot start.
func (g *Gathering) File() (content []byte, unmet api.Outcome) {
	if unmet := g.unmet(); unmet.Reason != "" {
		return nil, unmet
	}
	items := make([]gatheredItem, len(g.plan.Items))
	byKey, ofOnce := map[string]*gatheredItem{}, map[string]json.RawMessage{}
	for i, item := range g.plan.Items {
		items[i] = gatheredItem{Key: item.Key, Values: map[string]string{}, Results: map[string]json.RawMessage{}}
		maps.Copy(items[i].Values, item.Values)
		byKey[item.Key] = &items[i]
	}
	for _, j := range g.needed {
		switch result, exists := g.results[g.plan.ID(g.pipeline, j)]; {
		case !exists:
		case j.Step.Once:
			ofOnce[j.Step.Name] = result
			g.size += len(result) * (len(items) - 1)
		default:
			byKey[j.Item.Key].Results[j.Step.Name] = result
		}
	}
	if g.size > MaxPlanSize {
		message := fmt.Sprintf("the results that it needs pass the limit of %d MiB; write them to output files", MaxPlanSize>>20)
		return nil, api.Outcome{Reason: api.ReasonInputMissing, Message: message}
	}
	for _, item := range items {
		maps.Copy(item.Results, ofOnce)
	}
	content, _ = json.Marshal(items) // A result has been checked to be JSON.
	return append(content, '\n'), api.Outcome{}
}

// unmet takes a job whose record is missing as one that did not succeed.
func (g *Gathering) unmet() api.Outcome {
	var (
		first          string
		bad, cancelled int
	)
	for _, j := range g.needed {
		state := g.states[g.plan.ID(g.pipeline, j)]
		if state == api.Succeeded {
			continue
		}
		bad++
		if state == api.Cancelled {
			cancelled++
		}
		first = cmp.Or(first, job.StepTitle(j.Step.Name, j.Item.Key))
	}
	if bad == 0 {
		return api.Outcome{}
	}
	outcome := api.Outcome{Reason: api.ReasonDependencyFailed, Message: "it needs " + first + ", which did not succeed"}
	if bad > 1 {
		outcome.Message += fmt.Sprintf("; nor did %d more", bad-1)
	}
	if cancelled == bad {
		outcome.Reason = api.ReasonCancelled
	}
	return outcome
}
