package console

import (
	"context"
	"fmt"
	"net/http"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

// retryOffer is what someone is asked before a job runs again.
type retryOffer struct{ Verb, Question, Effect string }

// RetryOffer returns nil for a job that the page does not offer to run again.
func (p jobPage) RetryOffer() *retryOffer {
	if p.Spec == nil || intake.CheckRetry(p.Record, false) != nil {
		return nil
	}
	if p.IsPipeline() {
		return resumeOffer(p.Record)
	}
	effect := "It runs as a new job, which may overwrite this one's outputs."
	if p.Spec.Array != nil {
		all, left := p.Spec.Array.Count, p.Unfinished.Len()
		if left == 0 || left == all {
			effect = fmt.Sprintf("Every task will run: %s in all. %s", withCommas(all), effect)
		} else {
			const format = "%s of its %s will run: only those that did not succeed. %s"
			effect = fmt.Sprintf(format, withCommas(left), countOf(all, "task"), effect)
		}
	}
	if p.Pipeline != "" {
		effect += " It runs alone, outside its pipeline. To run the steps that need it too, resume the pipeline."
	}
	return &retryOffer{"Retry", "Run this job again?", effect}
}

func resumeOffer(pipeline *job.Record) *retryOffer {
	jobs := display.AllSteps(pipeline)
	if pipeline.State == api.Succeeded {
		const format = "Every job will run again, in a new pipeline. This one has %s."
		return &retryOffer{"Retry", "Run this pipeline again?", fmt.Sprintf(format, withCommas(jobs.Count))}
	}
	const format = "%s of its %s did not succeed. A new pipeline runs those, except any whose own retry has succeeded. " +
		"It reads the items again, so it also runs any that were added."
	effect := fmt.Sprintf(format, withCommas(jobs.Count-jobs.Succeeded), countOf(jobs.Count, "job"))
	return &retryOffer{"Resume", "Resume this pipeline?", effect}
}

// successor returns the job that ran this one again or, if it did not succeed, the resume of its pipeline. It may be empty.
func (c *console) successor(ctx context.Context, r *job.Record) (string, error) {
	if r.RetriedAs != "" || r.Pipeline == "" || !r.State.Terminal() || r.State == api.Succeeded {
		return r.RetriedAs, nil
	}
	pipelines, err := c.chute.PipelinesOf(ctx, []job.Record{*r})
	return pipelines[r.Pipeline].RetriedAs, err
}

// retry leads to the retry that is already there, if the page was older than that.
func (c *console) retry(ctx context.Context, r *http.Request) (view, error) {
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	successor, err := c.successor(ctx, &record)
	if err != nil || successor != "" {
		return redirect("/jobs/" + successor), err
	}
	again, err := c.chute.RetryRecord(ctx, record, false)
	return redirect("/jobs/" + again.ID), err
}
