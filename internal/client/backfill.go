package client

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/rule"
)

const (
	// backfillPage is all that a backfill holds in memory, and all that it has in flight.
	backfillPage  = 250
	parallelCalls = 16
)

// Backfill says which objects to run rules over.
type Backfill struct {
	Config *config.Config
	Prefix job.Location
	// Rule, unless empty, is the only one to run.
	Rule string
	// Redo, unless empty, selects the objects whose latest job is in one of these states.
	Redo   []job.State
	DryRun bool
}

// BackfillJob is a job that a rule gives for an object.
type BackfillJob struct {
	ID     string       `json:"id"`
	Rule   string       `json:"rule"`
	Object job.Location `json:"object"`
	// Existed is set if a live event or an earlier backfill had already recorded it.
	Existed bool `json:"existed"`
	// Rejected says why the job cannot run.
	Rejected string `json:"rejected,omitempty"`

	payload rule.Object
}

// Backfill starts the jobs that the objects' uploads would have, a page at a
// time. It reports each page once the page's jobs are recorded.
func (c *Client) Backfill(ctx context.Context, b Backfill, report func(objects int, jobs []BackfillJob)) error {
	step := c.startMissing
	if len(b.Redo) > 0 {
		step = c.redo
	}
	for page, err := range c.Files.Pages(ctx, b.Prefix, backfillPage) {
		if err != nil {
			return err
		}
		jobs, err := c.jobsFor(ctx, b, page)
		if err != nil {
			return err
		}
		if jobs, err = step(ctx, b, jobs); err != nil {
			return err
		}
		report(len(page), jobs)
	}
	return nil
}

// startMissing starts the jobs that have no record, or a rejection that no longer holds.
func (c *Client) startMissing(ctx context.Context, b Backfill, jobs []BackfillJob) ([]BackfillJob, error) {
	records, err := c.Store.GetAll(ctx, idsOf(jobs))
	if err != nil {
		return nil, err
	}
	var missing []BackfillJob
	for i, j := range jobs {
		state := records[j.ID].State
		jobs[i].Existed = j.isRecordedAs(state)
		switch {
		case !jobs[i].Existed:
			missing = append(missing, j)
		case state != job.Rejected:
			jobs[i].Rejected = "" // It was accepted under an earlier configuration.
		}
	}
	if b.DryRun {
		return jobs, nil
	}
	return jobs, c.start(ctx, missing)
}

// redo runs today's rule for the objects whose latest job is in one of the
// states to redo. It leaves out the objects that have no job.
func (c *Client) redo(ctx context.Context, b Backfill, jobs []BackfillJob) ([]BackfillJob, error) {
	latest, err := intake.Latest(ctx, c.Store, idsOf(jobs))
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(j BackfillJob) bool { return latest[j.ID].State == "" })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i := range jobs {
		j, old := &jobs[i], latest[jobs[i].ID]
		j.ID = old.ID
		switch {
		case !slices.Contains(b.Redo, old.State):
			j.Existed, j.Rejected = true, ""
		case !b.DryRun:
			group.Go(func() error {
				record, err := c.RetryRecord(ctx, old, true)
				j.ID, j.Rejected = record.ID, ""
				if record.State == job.Rejected {
					j.Rejected = record.Message
				}
				return err
			})
		}
	}
	return jobs, group.Wait()
}

func (c *Client) jobsFor(ctx context.Context, b Backfill, page []rule.Object) ([]BackfillJob, error) {
	jobs := make([][]BackfillJob, len(page))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, o := range page {
		group.Go(func() error {
			verdicts, err := intake.Judge(ctx, c.Files, b.Config, c.Cloud.Settings.Inbox, o)
			for _, v := range verdicts {
				if v.WhyNot == "" && (b.Rule == "" || b.Rule == v.Rule.Name) && v.FirstUnder(b.Prefix.Name) == o.Name {
					jobs[i] = append(jobs[i], backfillJob(v, b.Config))
				}
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(jobs...), err
}

func backfillJob(verdict rule.Verdict, cfg *config.Config) BackfillJob {
	record := intake.FromRule(verdict).Preview(cfg)
	j := BackfillJob{ID: record.ID, Rule: verdict.Rule.Name, Object: *record.Source.Object, payload: verdict.Objects[0]}
	if record.State == job.Rejected {
		j.Rejected = record.Message
	}
	return j
}

func idsOf(jobs []BackfillJob) []string {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.ID
	}
	return ids
}

// isRecordedAs reports whether a record in this state is the job's. A rejection is not, once the job can run.
func (j BackfillJob) isRecordedAs(state job.State) bool {
	return state != "" && (state != job.Rejected || j.Rejected != "")
}

func (c *Client) start(ctx context.Context, jobs []BackfillJob) error {
	byRule := map[string][]rule.Object{}
	for _, j := range jobs {
		byRule[j.Rule] = append(byRule[j.Rule], j.payload)
	}
	for name, objects := range byRule {
		if err := c.events.Backfill(ctx, name, objects); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, intakePatience, fmt.Errorf("%w; or a set's file has changed meanwhile, and running this again goes on", ErrNotTaken))
	defer cancel()
	return Poll(ctx, func() (bool, error) {
		records, err := c.Store.GetAll(ctx, idsOf(jobs))
		jobs = slices.DeleteFunc(jobs, func(j BackfillJob) bool { return j.isRecordedAs(records[j.ID].State) })
		return len(jobs) == 0, err
	})
}
