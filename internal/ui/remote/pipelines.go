package remote

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

// readsPerStep is what counting one step's jobs costs.
const readsPerStep = 4

// runsSteps reports whether a record is a pipeline whose jobs may have moved on since it was stored.
func runsSteps(r *job.Record) bool {
	return r.IsPipeline() && (r.State == api.Running || r.State == api.Stopping)
}

// countSteps replaces the counts of a pipeline as it was stored by the present ones.
func (c *Client) countSteps(ctx context.Context, pipeline *job.Record) (err error) {
	if pipeline.Steps, err = c.Store.Progress(ctx, pipeline); err != nil {
		return err
	}
	if pipeline.Reason == api.ReasonStarted {
		pipeline.Message = display.StepsLine(pipeline)
	}
	return nil
}

// stepWatch reports the counts of pipelines when they change.
type stepWatch struct {
	*Client
	report    func(job.Record)
	begun     time.Time
	countedAt map[string]time.Time
	reported  map[string]map[string]api.StepCounts
}

// check counts less often the longer the wait has lasted, which bounds both the reads and the reports.
func (w *stepWatch) check(ctx context.Context, record job.Record) error {
	const shortestGap, longestGap = time.Second, time.Minute
	gap := min(max(time.Since(w.begun)/10, shortestGap), longestGap)
	if w.report == nil || !runsSteps(&record) || time.Since(w.countedAt[record.ID]) < gap {
		return nil
	}
	if err := w.countSteps(ctx, &record); err != nil {
		return err
	}
	w.countedAt[record.ID] = time.Now()
	if !maps.Equal(record.Steps, w.reported[record.ID]) {
		w.reported[record.ID] = record.Steps
		w.report(record)
	}
	return nil
}

// awaitExpansion returns once a pipeline has made all the jobs that it will.
func (c *Client) awaitExpansion(ctx context.Context, id string) error {
	return Poll(ctx, func() (bool, error) {
		pipeline, err := c.Get(ctx, id)
		return pipeline.State != api.Queued && !pipeline.NeedsExpansion(), err
	})
}

// WithoutCoveredJobs leaves out each job whose pipeline is among the records too, and so stands for it.
func WithoutCoveredJobs(records []job.Record) []job.Record {
	pipelines := pipelinesAmong(records)
	return slices.DeleteFunc(slices.Clone(records), func(r job.Record) bool { return pipelines[r.Pipeline] })
}

func pipelinesAmong(records []job.Record) map[string]bool {
	ids := map[string]bool{}
	for i := range records {
		if records[i].IsPipeline() {
			ids[records[i].ID] = true
		}
	}
	return ids
}

// PipelinesOf returns, by id, the pipelines that the records are jobs of.
func (c *Client) PipelinesOf(ctx context.Context, records []job.Record) (map[string]job.Record, error) {
	ids := map[string]bool{}
	for i := range records {
		if id := records[i].Pipeline; id != "" {
			ids[id] = true
		}
	}
	return c.GetAll(ctx, slices.Collect(maps.Keys(ids)))
}

// withoutResumedJobs leaves out each job that did not succeed, if its pipeline was resumed and so ran it again.
func (c *Client) withoutResumedJobs(ctx context.Context, records []job.Record) ([]job.Record, error) {
	pipelines, err := c.PipelinesOf(ctx, records)
	return slices.DeleteFunc(records, func(r job.Record) bool {
		return r.State != api.Succeeded && pipelines[r.Pipeline].RetriedAs != ""
	}), err
}

// withoutPartsOfResumes leaves out the jobs that resuming the pipelines among the records runs anyway:
// their own jobs, and the retries of those.
func (c *Client) withoutPartsOfResumes(ctx context.Context, records []job.Record) ([]job.Record, error) {
	resumed := pipelinesAmong(records)
	if len(resumed) == 0 {
		return records, nil
	}
	var kept []job.Record
	for _, record := range records {
		pipeline, err := c.pipelineBehind(ctx, record)
		if err != nil {
			return nil, err
		}
		if !resumed[pipeline] {
			kept = append(kept, record)
		}
	}
	return kept, nil
}

// pipelineBehind returns the pipeline of a job, or of the nearest job that it runs again. It is empty if there is none.
func (c *Client) pipelineBehind(ctx context.Context, record job.Record) (string, error) {
	if record.Pipeline != "" || record.IsPipeline() {
		return record.Pipeline, nil
	}
	earlier, err := retries.Earlier(ctx, c.Store, record, math.MaxInt)
	if i := slices.IndexFunc(earlier, func(r job.Record) bool { return r.Pipeline != "" }); i >= 0 {
		return earlier[i].Pipeline, nil
	}
	return "", err
}
