package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// Submit sends a request, and returns the job's id once the installation has recorded it.
//
// Requests with the same name and key are one job, so a request with a key is safe to send again. One without a key is
// a new job each time.
//
// An id can come with an error. With [ErrRejected] it is that of the rejection's record. With any other error the
// request may have arrived, and [Client.Get] tells whether it did.
func (c *Client) Submit(ctx context.Context, request api.Request) (id string, _ error) {
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Escaping would make a script longer, and a request's size is limited.
	if err := encoder.Encode(request); err != nil {
		return "", fmt.Errorf("encode the request: %w", err)
	}
	return call(ctx, c, func(ctx context.Context) (string, error) {
		return started(c.remote.Submit(ctx, "request", []byte(body.String())))
	})
}

// Retry runs an ended job again with the same request, and returns the new job's id. A rejected job keeps its id.
// A pipeline is resumed, and runs only the jobs that did not succeed.
// The error can be [ErrNotFound], [ErrCannotRetry] or [ErrRejected].
func (c *Client) Retry(ctx context.Context, id string) (newID string, _ error) {
	if err := checkID(id); err != nil {
		return "", err
	}
	return call(ctx, c, func(ctx context.Context) (string, error) { return started(c.remote.Retry(ctx, id)) })
}

// started returns the id of a job that was asked for, and an error unless it was accepted.
func started(record job.Record, err error) (string, error) {
	if unconfirmed, ok := errors.AsType[*remote.UnconfirmedError](err); ok {
		return unconfirmed.ID, err
	}
	if err == nil && record.State == api.Rejected {
		err = remote.Rejection(record.Reason, record.Message)
	}
	return record.ID, err
}

// Get returns a job, or [ErrNotFound]. The message of a job that waits says what for.
// A pipeline has its present Steps and Failures.
func (c *Client) Get(ctx context.Context, id string) (api.Job, error) {
	if err := checkID(id); err != nil {
		return api.Job{}, err
	}
	return call(ctx, c, func(ctx context.Context) (api.Job, error) {
		record, err := c.remote.Inspect(ctx, id)
		return record.Job, err
	})
}

// Filter selects the jobs that meet all of its conditions. The zero value selects every job.
// A pipeline stands for its jobs, unless a condition can tell those apart: any but States and Rule.
type Filter struct {
	// States selects the jobs that are in any of them.
	States []api.State
	Queue  string
	// Rule selects the jobs that the rule of this name started.
	Rule string
	// Labels selects the jobs that have all of them.
	Labels map[string]string
	// Pipeline selects the jobs of the pipeline with this id, and Step those of the steps with this name.
	Pipeline, Step string
	// Limit is the most jobs to return. Zero means all, at one read of Firestore for each.
	Limit int
}

// List returns the jobs that a filter selects, newest first.
func (c *Client) List(ctx context.Context, filter Filter) ([]api.Job, error) {
	states, err := display.ParseStates(filter.States, api.States())
	if err != nil {
		return nil, fmt.Errorf("the state %w", err)
	}
	if filter.Limit < 0 {
		return nil, fmt.Errorf("the limit %d is negative", filter.Limit)
	}
	if filter.Pipeline != "" {
		if err := checkID(filter.Pipeline); err != nil {
			return nil, err
		}
	}
	conditions := store.Filter{
		States:   states,
		Queue:    filter.Queue,
		Rule:     filter.Rule,
		Labels:   filter.Labels,
		Pipeline: filter.Pipeline,
		Step:     filter.Step,
	}
	return call(ctx, c, func(ctx context.Context) ([]api.Job, error) {
		records, err := c.remote.ListExplained(ctx, conditions, filter.Limit)
		return remote.Jobs(records), err
	})
}

// Wait returns a job once it has ended, in whatever state: a job that failed is not an error.
// If ctx ends first, the job goes on.
//
// The job need not exist yet. Wait returns [ErrNotFound] if it has not arrived after 30 seconds.
func (c *Client) Wait(ctx context.Context, id string) (api.Job, error) {
	if err := checkID(id); err != nil {
		return api.Job{}, err
	}
	return call(ctx, c, func(ctx context.Context) (api.Job, error) {
		records, err := c.remote.Wait(ctx, []string{id}, func(job.Record) {})
		if err != nil {
			return api.Job{}, err
		}
		return records[0].Job, nil
	})
}

// Cancel asks for a job to stop, and returns once that is recorded. [Client.Wait] returns once it has stopped.
// A job that has ended stays as it is. One that does not exist yet is cancelled if its request arrives.
func (c *Client) Cancel(ctx context.Context, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	_, err := call(ctx, c, func(ctx context.Context) (job.Record, error) { return c.remote.Cancel(ctx, id) })
	return err
}

// checkID refuses the prefixes that the command line allows, since a later job can change what one means.
func checkID(id string) error {
	if !api.IsJobID(id) {
		return remote.NotAnID(id)
	}
	return nil
}
