package remote

import (
	"cmp"
	"context"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// List returns the newest jobs that the filter selects: up to limit, or all if that is 0.
func (c *Client) List(ctx context.Context, filter store.Filter, limit int) ([]job.Record, error) {
	var records []job.Record
	for record, err := range c.Store.List(ctx, filter, min(cmp.Or(limit, readBatch), readBatch)) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
		if len(records) == limit {
			break
		}
	}
	return records, nil
}

// ListExplained is List, with the current reason for each wait as Explain gives it.
func (c *Client) ListExplained(ctx context.Context, filter store.Filter, limit int) ([]job.Record, error) {
	records, err := c.List(ctx, filter, limit)
	if err != nil {
		return nil, err
	}
	err = c.Explain(ctx, records)
	return records, err
}

// Jobs returns the public part of each record.
func Jobs(records []job.Record) []api.Job {
	jobs := make([]api.Job, len(records))
	for i, record := range records {
		jobs[i] = record.Job
	}
	return jobs
}

// Reporting returns a client on the same connections that calls report for each record
// that a list or a read of many jobs skips because it cannot be decoded.
func (c *Client) Reporting(report store.Reporter) *Client {
	reporting := *c
	reporting.Store = c.Store.Reporting(report)
	return &reporting
}

// readAll returns the records that exist, and separately the errors of those that cannot be decoded.
func (c *Client) readAll(ctx context.Context, ids []string) (map[string]job.Record, map[string]error, error) {
	unreadable := map[string]error{}
	note := func(_ context.Context, skipped *job.UnreadableError) { unreadable[skipped.ID] = skipped }
	records, err := c.Store.Reporting(note).GetAll(ctx, ids)
	return records, unreadable, err
}
