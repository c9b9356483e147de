package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Filter selects the jobs that meet all of its conditions. A pipeline stands for its jobs,
// unless a condition can tell those apart: any but States, Rule, Since and Until.
type Filter struct {
	// States are alternatives.
	States []api.State
	Queue  string
	Rule   string
	Labels map[string]string
	// Search selects the jobs that have this text as a search term, or at the start of their id.
	Search string
	// Pack selects the jobs whose latest attempt is in it.
	Pack string
	// Pipeline selects its jobs, and Step those of the steps with that name.
	Pipeline, Step string
	// Since and Until, unless zero, select the jobs that were created at or after the one, and before the other.
	Since, Until time.Time
	// WithSteps selects the jobs of pipelines too, whatever the other conditions.
	WithSteps bool
	// tag is a condition for the store's own queries.
	tag string
	// onlySteps selects no job but those of pipelines.
	onlySteps bool
	// foundPipelines are those whose jobs meet Search too.
	foundPipelines []string
}

// tagGroups returns the conditions, the likely narrowest first. Each holds if a job has any of its tags.
func (f Filter) tagGroups() [][]string {
	var groups [][]string
	if f.tag != "" {
		groups = append(groups, []string{f.tag})
	}
	if f.Search != "" {
		found := []string{searchTag(f.Search)}
		for _, id := range f.foundPipelines {
			found = append(found, pipelineTag+id)
		}
		groups = append(groups, found)
	}
	if f.Pack != "" {
		groups = append(groups, []string{packTag + f.Pack})
	}
	if f.Pipeline != "" {
		groups = append(groups, []string{pipelineTag + f.Pipeline})
	}
	if f.Step != "" {
		groups = append(groups, []string{"step:" + f.Step})
	}
	for _, key := range slices.Sorted(maps.Keys(f.Labels)) {
		groups = append(groups, []string{labelTag(key, f.Labels[key])})
	}
	var states []string
	for _, state := range f.States {
		states = append(states, "state:"+string(state))
	}
	if len(states) > 0 {
		groups = append(groups, states)
	}
	if f.Rule != "" {
		groups = append(groups, []string{"rule:" + f.Rule})
	}
	if f.Queue != "" {
		groups = append(groups, []string{"queue:" + f.Queue})
	}
	return groups
}

// hidesSteps reports whether pipelines stand for their jobs.
func (f Filter) hidesSteps() bool {
	return cmp.Or(f.tag, f.Search, f.Pack, f.Pipeline, f.Step, f.Queue) == "" && len(f.Labels) == 0 && !f.WithSteps
}

func (s *Store) shardsFor(f Filter) firestore.Query {
	switch {
	case f.onlySteps:
		return s.inShards(plainShards, shards)
	case f.hidesSteps():
		return s.inShards(0, plainShards)
	default:
		return s.allShards()
	}
}

// inPeriod needs no index of its own, since every list is ordered by the same field.
func (f Filter) inPeriod(jobs firestore.Query) firestore.Query {
	if !f.Since.IsZero() {
		jobs = jobs.Where("createdAt", ">=", f.Since)
	}
	if !f.Until.IsZero() {
		jobs = jobs.Where("createdAt", "<", f.Until)
	}
	return jobs
}

func (f Filter) includesTime(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

// Selects reports whether a job meets the conditions and is in the period.
func (f Filter) Selects(r *job.Record) bool { return f.includesTime(r.CreatedAt) && f.selects(r) }

func (f Filter) selects(r *job.Record) bool {
	if r.IsPack() && f.tag == "" {
		return false
	}
	if startsID(f.Search, r.ID) {
		f.Search = ""
	}
	has := tags(r)
	for _, group := range f.tagGroups() {
		if !slices.ContainsFunc(group, func(tag string) bool { return slices.Contains(has, tag) }) {
			return false
		}
	}
	return true
}
