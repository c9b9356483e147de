package cli

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// pipelinesForJobs puts each pipeline, once, in place of its selected jobs. Only a resume also runs what needs them.
func (c *cli) pipelinesForJobs(ctx context.Context, chute *remote.Client, records []job.Record) ([]job.Record, error) {
	pipelines, err := chute.PipelinesOf(ctx, records)
	if err != nil {
		return nil, err
	}
	var chosen []job.Record
	seen, succeeded := map[string]bool{}, 0
	for _, record := range records {
		switch pipeline, found := pipelines[record.Pipeline]; {
		case !found:
			chosen = append(chosen, record)
		case record.State == api.Succeeded:
			succeeded++
		case seen[pipeline.ID]:
		case pipeline.RetriedAs != "":
			seen[pipeline.ID] = true
			c.warn("%s was already resumed, as %s", pipeline.ID, pipeline.RetriedAs)
		default:
			seen[pipeline.ID] = true
			chosen = append(chosen, pipeline)
		}
	}
	if succeeded > 0 {
		c.warn("a resume does not run what has succeeded, so it leaves out %d of the selected jobs; "+
			"name such a job by its id, or its pipeline if that succeeded", succeeded)
	}
	return chosen, nil
}

// jobsToRun is the most jobs that running these again starts.
func jobsToRun(records []job.Record) (n int) {
	for i := range records {
		switch r, all := &records[i], display.AllSteps(&records[i]); {
		case !r.IsPipeline():
			n++
		case r.State == api.Succeeded:
			n += all.Count
		default:
			n += all.Count - all.Succeeded
		}
	}
	return n
}

// explainRetries says what each retry means for a pipeline. There is an outcome for each of the old records.
func (c *cli) explainRetries(old []job.Record, outcomes []remote.Outcome) {
	var left []string
	for i, outcome := range outcomes {
		switch again, pipeline := &outcome.Record, old[i].Pipeline; {
		case outcome.Err != nil || again.State == api.Rejected:
		case again.IsPipeline():
			all := display.AllSteps(again)
			c.stderr.Printf("%s runs %d of the %s of %s; %d succeeded earlier.\n",
				again.ID, again.Spec.Pipeline.Jobs, english.Plural(all.Count, "job", ""), old[i].ID, all.Earlier)
		case pipeline != "" && !slices.Contains(left, pipeline):
			left = append(left, pipeline)
		}
	}
	for _, pipeline := range left {
		c.stderr.Printf("A job that is named by its id runs alone, outside its pipeline. Once it has ended, "+
			"`chute retry %s` runs the steps that need it.\n", pipeline)
	}
}
