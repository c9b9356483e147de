// Package client starts and follows Chute's jobs from Go.
//
// It does what the chute command does, with the same code and the caller's own Google credentials. It changes jobs
// only by publishing messages, which the installation checks like any others. It links no Kubernetes code.
package client

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/caarlos0/env/v11"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// The errors that callers can test for with [errors.Is].
var (
	// ErrNoInstallation means that no project is named, and no `chute dev` is running.
	ErrNoInstallation = discover.ErrNoInstallation
	// ErrNotFound means that no job has the id.
	ErrNotFound = job.ErrNotFound
	// ErrRejected means that a request is faulty or against the policy, or that other content has its key.
	// Any call that changes a job returns it if the job's queue is restricted to others.
	ErrRejected = remote.ErrRejected
	// ErrCannotRetry means that a job cannot be run again, such as one that has not ended.
	ErrCannotRetry = intake.ErrCannotRetry
)

// Client talks to one installation. It is safe for concurrent use.
type Client struct {
	remote *remote.Client
	log    *slog.Logger
}

// An Option changes what [New] does.
type Option func(*options)

type options struct {
	discovery discover.Options
	submitter string
	log       *slog.Logger
}

// WithProject names the Google Cloud project, as --project does. The default is $CHUTE_PROJECT.
func WithProject(project string) Option {
	return func(o *options) { o.discovery.Project = project }
}

// WithInstallation names the installation, as --installation does. The default is $CHUTE_INSTALLATION, or "chute".
func WithInstallation(name string) Option {
	return func(o *options) { o.discovery.Installation = name }
}

// WithDevDir uses the `chute dev` whose data folder is dir, whatever the environment names.
func WithDevDir(dir string) Option {
	return func(o *options) { o.discovery.Env, o.discovery.DevDir = map[string]string{}, dir }
}

// WithSubmitter sets the submittedBy of the client's jobs. The default is $CHUTE_SUBMITTER, or this account and machine.
func WithSubmitter(name string) Option {
	return func(o *options) { o.submitter = name }
}

// WithLogger sets where the client warns of a record or a message that it skips. The default is [slog.Default].
func WithLogger(log *slog.Logger) Option {
	return func(o *options) { o.log = log }
}

// New finds an installation as the chute command does: the one that the options name, else the one that
// CHUTE_PROJECT names, else a `chute dev` that runs in this folder or above it. The caller must close the client.
func New(ctx context.Context, opts ...Option) (*Client, error) {
	o := options{discovery: discover.Options{Env: env.ToMap(os.Environ())}, log: slog.Default()}
	for _, apply := range opts {
		apply(&o)
	}
	cloud, err := o.discovery.Connect(ctx)
	if err != nil {
		return nil, err
	}
	cloud.Settings.Submitter = cmp.Or(o.submitter, cloud.Settings.Submitter)
	warn := func(ctx context.Context, skipped *job.UnreadableError) {
		o.log.WarnContext(ctx, "skipped a job whose record cannot be read", "error", skipped)
	}
	return &Client{remote: remote.New(cloud).Reporting(warn), log: o.log}, nil
}

// Close closes the client's connections. Jobs go on.
func (c *Client) Close() error { return c.remote.Cloud.Close() }

// call runs one operation, and ends it early if the installation is a `chute dev` that stops.
func call[T any](ctx context.Context, c *Client, operation func(context.Context) (T, error)) (result T, _ error) {
	err := discover.WhileDevRuns(ctx, c.remote.Cloud.Settings, func(ctx context.Context) (err error) {
		result, err = operation(ctx)
		return err
	})
	return result, err
}
