package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

const (
	// backfillPage bounds the objects that a backfill holds in memory or has in flight.
	backfillPage  = 250
	parallelCalls = 16
)

// Backfill says which objects to run rules over.
type Backfill struct {
	Config *config.Config
	Prefix api.Location
	// Rule, unless empty, is the only one to run.
	Rule string
	// Redo, unless empty, selects the objects whose latest job is in one of these states.
	Redo   []api.State
	DryRun bool
}

// BackfillJob is a job that a rule gives for an object.
type BackfillJob struct {
	ID     string       `json:"id"`
	Rule   string       `json:"rule"`
	Object api.Location `json:"object"`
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

// startMissing starts the jobs that have no record, and tries the rejected ones again.
func (c *Client) startMissing(ctx context.Context, b Backfill, jobs []BackfillJob) ([]BackfillJob, error) {
	records, unreadable, err := c.readAll(ctx, idsOf(jobs))
	if err != nil {
		return nil, err
	}
	var missing []*BackfillJob
	rejected := map[*BackfillJob]job.Record{}
	for i := range jobs {
		switch j, record := &jobs[i], records[jobs[i].ID]; {
		case record.IsPlaceholder() && unreadable[j.ID] == nil:
			missing = append(missing, j)
		case record.State == api.Rejected:
			rejected[j] = record
		default:
			j.Existed, j.Rejected = true, ""
		}
	}
	if !b.DryRun {
		if err := c.start(ctx, missing); err != nil {
			return nil, err
		}
		if err := c.retryByCurrentRule(ctx, rejected); err != nil {
			return nil, err
		}
	}
	for j := range rejected {
		j.Existed = j.Rejected != ""
	}
	return jobs, nil
}

// redo runs today's rule for the objects whose latest job is in one of the
// states to redo. It leaves out the objects that have no job.
func (c *Client) redo(ctx context.Context, b Backfill, jobs []BackfillJob) ([]BackfillJob, error) {
	latest, err := retries.Latest(ctx, c.Store, idsOf(jobs))
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(j BackfillJob) bool { return latest[j.ID].State == "" })
	ended := map[*BackfillJob]job.Record{}
	for i := range jobs {
		j, record := &jobs[i], latest[jobs[i].ID]
		j.ID = record.ID
		if slices.Contains(b.Redo, record.State) {
			ended[j] = record
		} else {
			j.Existed, j.Rejected = true, ""
		}
	}
	if b.DryRun {
		return jobs, nil
	}
	return jobs, c.retryByCurrentRule(ctx, ended)
}

// retryByCurrentRule runs each record again, and notes the new job in its BackfillJob.
func (c *Client) retryByCurrentRule(ctx context.Context, ended map[*BackfillJob]job.Record) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for j, old := range ended {
		group.Go(func() error {
			record, err := c.RetryRecord(ctx, old, true)
			j.note(&record)
			return err
		})
	}
	return group.Wait()
}

// note takes the id and the fault from a record. A stored record replaces the
// preview, which may have used the configuration from before a deployment.
func (j *BackfillJob) note(record *job.Record) {
	j.ID, j.Rejected = record.ID, ""
	if record.State == api.Rejected {
		j.Rejected = record.Message
	}
}

func (c *Client) jobsFor(ctx context.Context, b Backfill, page []rule.Object) ([]BackfillJob, error) {
	jobs := make([][]BackfillJob, len(page))
	err := inParallel(ctx, len(page), func(ctx context.Context, i int) error {
		verdicts, err := intake.EvaluateBackfill(ctx, c.Files, b.Config, c.Cloud.Settings.Inbox, page[i])
		for _, v := range verdicts {
			if v.WhyNot == "" && (b.Rule == "" || b.Rule == v.Rule.Name) && v.FirstUnder(b.Prefix.Name) == page[i].Name {
				jobs[i] = append(jobs[i], backfillJob(v, b.Config))
			}
		}
		return err
	})
	return slices.Concat(jobs...), err
}

func backfillJob(verdict rule.Verdict, cfg *config.Config) BackfillJob {
	record := intake.FromRule(verdict).Preview(cfg)
	j := BackfillJob{Rule: verdict.Rule.Name, Object: *record.Source.Object, payload: verdict.Objects[0]}
	j.note(&record)
	return j
}

func idsOf(jobs []BackfillJob) []string {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.ID
	}
	return ids
}

func (c *Client) start(ctx context.Context, jobs []*BackfillJob) error {
	byRule, waiting := map[string][]rule.Object{}, map[string]*BackfillJob{}
	for _, j := range jobs {
		byRule[j.Rule] = append(byRule[j.Rule], j.payload)
		waiting[j.ID] = j
	}
	for name, objects := range byRule {
		if err := c.events.Backfill(ctx, name, objects); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, intakeTimeout,
		fmt.Errorf("%w; or a set's file has changed meanwhile, and running this again goes on", ErrNotTaken))
	defer cancel()
	return Poll(ctx, func() (bool, error) {
		records, err := c.Store.GetAll(ctx, slices.Collect(maps.Keys(waiting)))
		for id, record := range records {
			if !record.IsPlaceholder() {
				waiting[id].note(&record)
				delete(waiting, id)
			}
		}
		return len(waiting) == 0, err
	})
}
