package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// RetryOptions say what to run again besides the chosen jobs, and how.
type RetryOptions struct {
	// Downstream adds the jobs that failed because of the chosen ones.
	Downstream bool
	// CurrentRule runs the chosen jobs by their rules as they are now.
	CurrentRule bool
}

// RetryPlan is a set of jobs to run again, each after those that it depends on.
type RetryPlan struct {
	// Jobs are the chosen jobs and then those downstream of them.
	Jobs []job.Record

	currentRule map[string]bool
	// dependencies has, for each job, those of Jobs whose retries its own will wait for.
	dependencies map[string][]string
}

// Retryable returns the jobs that a filter selects and that have not been run
// again, oldest first. A rejected retry stands for the job that it was to run again.
func (c *Client) Retryable(ctx context.Context, filter store.Filter) ([]job.Record, error) {
	records, err := c.listCurrent(ctx, filter)
	if err != nil {
		return nil, err
	}
	for i, record := range records {
		if record.State == api.Rejected && record.RetryOf != "" && record.Pipeline == "" {
			// Such records are few. One whose job has expired is left out below.
			found, err := c.Store.GetAll(ctx, []string{record.RetryOf})
			if err != nil {
				return nil, err
			}
			records[i] = found[record.RetryOf]
		}
	}
	records = slices.DeleteFunc(distinct(records), func(r job.Record) bool { return !r.State.Terminal() || r.RetriedAs != "" })
	return c.withoutReplacedUploads(ctx, records)
}

func distinct(records []job.Record) []job.Record {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(records), func(r job.Record) bool {
		isRepeat := seen[r.ID]
		seen[r.ID] = true
		return isRepeat
	})
}

// PlanRetries finds what running the chosen jobs again takes. It changes nothing.
func (c *Client) PlanRetries(ctx context.Context, chosen []job.Record, opts RetryOptions) (RetryPlan, error) {
	chosen, err := c.withoutPartsOfResumes(ctx, chosen)
	if err != nil {
		return RetryPlan{}, err
	}
	plan := RetryPlan{Jobs: distinct(chosen), currentRule: map[string]bool{}, dependencies: map[string][]string{}}
	for _, record := range plan.Jobs {
		plan.currentRule[record.ID] = opts.CurrentRule
	}
	var candidates []job.Record
	if opts.Downstream {
		if candidates, err = c.failedForDependencies(ctx); err != nil {
			return RetryPlan{}, err
		}
	}
	named := map[string]bool{}
	for _, record := range slices.Concat(plan.Jobs, candidates) {
		named[record.ID] = true
		for _, id := range afterOf(&record) {
			named[id] = true
		}
	}
	latest, err := retries.Latest(ctx, c.Store, slices.Collect(maps.Keys(named)))
	if err != nil {
		return RetryPlan{}, err
	}
	plan.addDownstream(candidates, latest)
	plan.link(latest)
	return plan, nil
}

// failedForDependencies reads every failed job, since a job that has ended is not indexed by what it waited for.
func (c *Client) failedForDependencies(ctx context.Context) ([]job.Record, error) {
	var records []job.Record
	for record, err := range c.Store.List(ctx, store.Filter{States: []api.State{api.Failed}}, readBatch) {
		if err != nil {
			return nil, err
		}
		if record.Reason == api.ReasonDependencyFailed && record.RetriedAs == "" {
			records = append(records, record)
		}
	}
	slices.Reverse(records)
	return records, nil
}

// addDownstream adds the candidates that depend on a job of the plan that did
// not succeed. A job and its retries count as one, under the id of the latest.
func (p *RetryPlan) addDownstream(candidates []job.Record, latest map[string]job.Record) {
	dependents := map[string][]*job.Record{}
	for i := range candidates {
		for _, id := range afterOf(&candidates[i]) {
			dependents[latest[id].ID] = append(dependents[latest[id].ID], &candidates[i])
		}
	}
	planned := map[string]bool{}
	for _, record := range p.Jobs {
		planned[record.ID] = true
	}
	for i := 0; i < len(p.Jobs); i++ {
		upstream := p.Jobs[i]
		// A job that succeeded on its first run caused no failure, unless its id was first that of a rejection.
		// A dependent that failed for that rejection names it in its message.
		neverFailed := upstream.State == api.Succeeded && upstream.RetryOf == ""
		for _, dependent := range dependents[latest[upstream.ID].ID] {
			if !planned[dependent.ID] && (!neverFailed || strings.Contains(dependent.Message, upstream.ID)) {
				planned[dependent.ID] = true
				p.Jobs = append(p.Jobs, *dependent)
			}
		}
	}
}

func (p *RetryPlan) link(latest map[string]job.Record) {
	planned := map[string][]string{}
	for _, record := range p.Jobs {
		if last, found := latest[record.ID]; found {
			planned[last.ID] = append(planned[last.ID], record.ID)
		}
	}
	for _, record := range p.Jobs {
		for _, id := range afterOf(&record) {
			p.dependencies[record.ID] = append(p.dependencies[record.ID], planned[latest[id].ID]...)
		}
	}
}

// Outcome is a new job's record, which may be a rejection, or why there is none.
type Outcome struct {
	Record job.Record
	Err    error
}

// RetryAll carries out a plan, and returns an outcome for each of its jobs. A
// job's retry is asked for only once the retries of its dependencies are recorded.
func (c *Client) RetryAll(ctx context.Context, plan RetryPlan) []Outcome {
	ids, index := make([]string, len(plan.Jobs)), map[string]int{}
	for i, record := range plan.Jobs {
		ids[i], index[record.ID] = record.ID, i
	}
	outcomes, notStarted := make([]Outcome, len(ids)), map[string]bool{}
	for _, stage := range inStages(ids, plan.dependencies) {
		var group errgroup.Group
		group.SetLimit(parallelCalls)
		for _, id := range stage {
			outcome, dependencies := &outcomes[index[id]], plan.dependencies[id]
			if i := slices.IndexFunc(dependencies, func(id string) bool { return notStarted[id] }); i >= 0 {
				outcome.Err = fmt.Errorf("%s %w: it depends on %s, which was not",
					id, intake.ErrCannotRetry, dependencies[i])
				continue
			}
			group.Go(func() error {
				outcome.Record, outcome.Err = c.RetryRecord(ctx, plan.Jobs[index[id]], plan.currentRule[id])
				return nil
			})
		}
		_ = group.Wait() // Each error is in its outcome.
		for _, id := range stage {
			outcome := &outcomes[index[id]]
			notStarted[id] = outcome.Err != nil || outcome.Record.State == api.Rejected
		}
	}
	return outcomes
}
