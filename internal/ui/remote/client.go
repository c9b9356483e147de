// Package remote does what a person asks of an installation, with that person's
// own credentials. It is the one implementation behind package client, the command line and the
// console, so it imports no driver and no stand-in.
//
// It changes jobs only by publishing, so it needs no more than read access to the store.
package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Client talks to one installation.
type Client struct {
	Cloud    *gcp.Clients
	Store    *store.Store
	Files    *gcs.Bucket
	events   *topics.Publisher
	backends backend.Set
	// defaultOpenAt is when the default queue was last seen not to be restricted.
	defaultOpenAt *atomic.Pointer[time.Time]
	lastPlan      *atomic.Pointer[keptPlan]
}

// New returns a client on connections that its caller closes.
func New(clients *gcp.Clients) *Client {
	return &Client{
		Cloud:    clients,
		Store:    store.New(clients.Firestore),
		Files:    newFiles(clients),
		events:   topics.NewPublisher(clients),
		backends: backend.Open(clients),

		defaultOpenAt: new(atomic.Pointer[time.Time]),
		lastPlan:      new(atomic.Pointer[keptPlan]),
	}
}

var idPrefix = regexp.MustCompile(`^[a-z][a-z0-9-]{0,40}$`)

// Resolve returns the id that text is, or is a unique prefix of. A whole id need not exist yet.
func (c *Client) Resolve(ctx context.Context, text string) (string, error) {
	if api.IsJobID(text) {
		return text, nil
	}
	if !idPrefix.MatchString(text) {
		return "", NotAnID(text)
	}
	const shown = 3
	switch ids, err := c.Store.WithPrefix(ctx, text, shown); {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", fmt.Errorf("%s: %w", text, job.ErrNotFound)
	case len(ids) > 1:
		return "", fmt.Errorf("%s %w, such as %s; type more of the id", text, ErrAmbiguous, strings.Join(ids, ", "))
	default:
		return ids[0], nil
	}
}

// NotAnID returns job.ErrNotFound for a text that cannot be a job's id.
func NotAnID(text string) error {
	return fmt.Errorf("%q: %w; an id looks like align-3f9a1c2b7d4e5a60", text, job.ErrNotFound)
}

// ErrAmbiguous means that a prefix does not name one job.
var ErrAmbiguous = errors.New("starts the ids of several jobs")

// Get returns a job, or job.ErrNotFound.
func (c *Client) Get(ctx context.Context, id string) (job.Record, error) {
	record, err := c.Store.Get(ctx, id)
	if err == nil && record.IsPlaceholder() {
		return job.Record{}, fmt.Errorf("%s: %w; it was cancelled, but its request has not arrived", id, job.ErrNotFound)
	}
	return record, err
}

// GetAll returns those of any number of records that exist, by id.
func (c *Client) GetAll(ctx context.Context, ids []string) (map[string]job.Record, error) {
	records := map[string]job.Record{}
	for batch := range slices.Chunk(ids, readBatch) {
		found, err := c.Store.GetAll(ctx, batch)
		if err != nil {
			return nil, err
		}
		maps.Copy(records, found)
	}
	return records, nil
}

// Poll calls check until it reports that it is done or fails. Short jobs are
// noticed quickly, and long ones cost one round of reads in two seconds.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, Multiplier: 1.25, MaxInterval: 2 * time.Second}
	for {
		done, err := check()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if done || err != nil {
			return err
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Config returns the configuration in force, with enough about the agent to preview a job that needs it.
func (c *Client) Config(ctx context.Context) (*config.Config, error) {
	cfg, err := c.Store.Config(ctx)
	if err != nil {
		return nil, err
	}
	cfg.Agent = c.AssumedAgent
	return cfg, nil
}

// AssumedAgent is for previews, since only the functions know the names of the agent's programs.
func (c *Client) AssumedAgent() (job.Agent, error) {
	return job.Agent{Bucket: c.Cloud.Settings.WorkBucket()}, nil
}
