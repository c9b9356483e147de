package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// pipelineSearchPrefix is followed by a search tag that a pipeline has and its jobs lack, such as that of its uploaded file.
const pipelineSearchPrefix = "pipeline-"

// mostFoundPipelines bounds the queries of one total, which needs one for each pipeline.
const mostFoundPipelines = 100

// findsJobsOf reports whether a search for a text finds a pipeline's jobs by their own tags.
func findsJobsOf(pipeline, text string) bool {
	return fold(text) == pipeline || fold(text) == slugOf(pipeline)
}

func pipelineSearchTags(r *job.Record) (tags []string) {
	if !r.IsPipeline() {
		return nil
	}
	for _, term := range searchTerms(r) {
		if !findsJobsOf(r.ID, term) {
			tags = append(tags, pipelineSearchPrefix+searchTag(term))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(tags)))
}

// WithJobsOfFoundPipelines widens a search to the jobs of the pipelines that it finds, since those carry the cost.
// If it finds too many, the filter's period starts with the oldest that is taken, and since says when that is.
func (s *Store) WithJobsOfFoundPipelines(ctx context.Context, f Filter) (_ Filter, since time.Time, _ error) {
	if f.Search == "" {
		return f, since, nil
	}
	// A pipeline that arrived before the period may have made jobs within it.
	tagged := Filter{tag: pipelineSearchPrefix + searchTag(f.Search), Until: f.Until}
	queries, err := s.planQueries(ctx, tagged)
	if err != nil {
		return f, since, fmt.Errorf("find pipelines: %w", err)
	}
	byID, err := s.searchIDs(ctx, Filter{Search: f.Search, Until: f.Until})
	if err != nil {
		return f, since, fmt.Errorf("find pipelines: %w", err)
	}
	search, oldest := Filter{Search: f.Search}, time.Time{}
	for next, err := range (plan{queries, byID}).candidates(ctx, Cursor{}, mostFoundPipelines+1) {
		switch r := &next.record; {
		case err != nil:
			return f, since, err
		case !r.IsPipeline() || !search.selects(r) || findsJobsOf(r.ID, f.Search):
		case len(f.foundPipelines) < mostFoundPipelines:
			f.foundPipelines, oldest = append(f.foundPipelines, r.ID), next.cursor.CreatedAt
		case oldest.After(f.Since):
			f.Since = oldest
			return f, oldest, nil
		default:
			return f, since, nil
		}
	}
	return f, since, nil
}
