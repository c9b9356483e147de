package remote

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// inStages groups ids so that each is in a later stage than all that it depends
// on, also by way of jobs that are not among them. A cycle is cut where it is met.
func inStages(ids []string, dependencies map[string][]string) [][]string {
	depths := map[string]int{}
	var depthOf func(id string) int
	depthOf = func(id string) int {
		if depth, known := depths[id]; known {
			return depth
		}
		depths[id] = 0
		depth := 0
		for _, dependency := range dependencies[id] {
			depth = max(depth, depthOf(dependency)+1)
		}
		depths[id] = depth
		return depth
	}
	var stages [][]string
	for _, id := range ids {
		depth := depthOf(id)
		for len(stages) <= depth {
			stages = append(stages, nil)
		}
		stages[depth] = append(stages[depth], id)
	}
	return slices.DeleteFunc(stages, func(stage []string) bool { return len(stage) == 0 })
}

// afterOf returns the ids in a job's `after`.
func afterOf(r *job.Record) []string {
	if r.Spec != nil {
		return r.Spec.After
	}
	var request struct{ After []string }
	_ = json.Unmarshal(r.Request, &request) // A rejection that kept no request has no dependencies.
	return request.After
}

// CancelOrder groups jobs into stages, dependents first. Cancelled in that
// order, none fails as DependencyFailed before its own cancel arrives.
func (c *Client) CancelOrder(ctx context.Context, ids []string) ([][]string, error) {
	dependencies, seen := map[string][]string{}, map[string]bool{}
	for _, id := range ids {
		seen[id] = true
	}
	for level := ids; len(level) > 0; {
		records, err := c.GetAll(ctx, level)
		if err != nil {
			return nil, err
		}
		level = nil
		for id, record := range records {
			if record.State != api.Queued {
				continue
			}
			dependencies[id] = afterOf(&record)
			for _, dependency := range dependencies[id] {
				if !seen[dependency] {
					seen[dependency] = true
					level = append(level, dependency)
				}
			}
		}
	}
	stages := inStages(ids, dependencies)
	slices.Reverse(stages)
	return stages, nil
}
