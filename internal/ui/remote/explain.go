package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
)

// detailReads bounds the reads that one list spends on its jobs' positions in a queue and on
// their dependencies. In a queue of 100,000 jobs, counting one position costs 100 reads.
const detailReads = 25

// progressReads bounds the reads that one list spends on its pipelines' counts. Any one pipeline fits.
const progressReads = readsPerStep * request.MaxSteps

// Explain writes the current reason for its wait into the message of each queued job, and its progress into that of a pipeline.
// That is not stored, since it changes whenever any other job does.
func (c *Client) Explain(ctx context.Context, records []job.Record) (err error) {
	e := explainer{Client: c, held: map[string]job.Amounts{}, packs: map[string]job.Record{}}
	for i := range records {
		switch r := &records[i]; {
		case runsSteps(r) && e.progressReads+readsPerStep*len(r.Steps) <= progressReads:
			e.progressReads += readsPerStep * len(r.Steps)
			err = c.countSteps(ctx, r)
		case r.InLine():
			r.Message, err = e.inLine(ctx, r)
		case r.InPack() != "" && r.State == api.Pending:
			r.Message, err = e.inPack(ctx, r)
		case r.NeedsDependencies() && e.reads < detailReads:
			e.reads += len(r.Awaits)
			var found map[string]job.Record
			found, err = c.Store.GetAll(ctx, r.Awaits)
			r.Message = r.DescribeAwaited(found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Inspect returns one job with its current reason for waiting, or the current progress of its array or its steps.
func (c *Client) Inspect(ctx context.Context, id string) (job.Record, error) {
	record, err := c.Get(ctx, id)
	if err != nil {
		return record, err
	}
	// A backend need not announce each task's end, so ask it. If that fails, show the stored counts.
	if record.State == api.Running && record.Tasks != nil {
		const timeout = 3 * time.Second
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if seen, err := c.backends.Observe(ctx, record.Run(len(record.Attempts))); err == nil {
			record.NoteProgress(&seen)
		}
	}
	if runsSteps(&record) {
		if record.Failures, err = c.Store.Failures(ctx, &record); err != nil {
			return record, err
		}
	}
	records := []job.Record{record}
	err = c.Explain(ctx, records)
	return records[0], err
}

// ExceedsLimit reports whether a job in line needs more than a whole limit of its queue, and so cannot start.
func (c *Client) ExceedsLimit(ctx context.Context, r *job.Record) (bool, error) {
	if !r.InLine() {
		return false, nil
	}
	cfg, err := c.Store.Config(ctx)
	if errors.Is(err, store.ErrNoConfig) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return cfg.LimitsOf(r.Queue).Excess(r.Claim()) != "", nil
}

// explainer reads each queue's usage, and each pack, once.
type explainer struct {
	*Client
	config               *config.Config
	held                 map[string]job.Amounts
	packs                map[string]job.Record
	reads, progressReads int
}

func (e *explainer) inLine(ctx context.Context, r *job.Record) (_ string, err error) {
	if e.config == nil {
		if e.config, err = e.Store.Config(ctx); errors.Is(err, store.ErrNoConfig) {
			return r.Message, nil
		} else if err != nil {
			return "", err
		}
	}
	if e.held[r.Queue] == nil {
		if e.held[r.Queue], err = e.Store.Held(ctx, r.Queue); err != nil {
			return "", err
		}
	}
	why := whyInLine(e.config.LimitsOf(r.Queue), r, e.held[r.Queue])
	var ahead int64
	if e.reads < detailReads {
		ahead, err = e.Store.Ahead(ctx, r)
		e.reads += 1 + int(ahead/1000)
	}
	if ahead > 0 {
		why += fmt.Sprintf("; %d ahead of it", ahead)
	}
	return fmt.Sprintf("in the queue %s: %s", r.Queue, why), err
}
