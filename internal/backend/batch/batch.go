// Package batch runs attempts on Google Batch, each as one Batch job.
package batch

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"time"

	batch "cloud.google.com/go/batch/apiv1"
	"cloud.google.com/go/batch/apiv1/batchpb"
	logging "cloud.google.com/go/logging/apiv2"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
)

// Backend is Batch in one project.
type Backend struct {
	settings gcp.Settings
	batch    *batch.Client
	logging  *logging.Client
}

// New returns the Batch backend of the clients' installation.
func New(clients *gcp.Clients) *Backend {
	return &Backend{settings: clients.Settings, batch: clients.Batch, logging: clients.Logging}
}

const mostTries = 3

// retryOnThrottle tries a call a few more times, with jitter. Longer trouble is left to the record's timer.
var retryOnThrottle = gax.WithRetry(func() gax.Retryer {
	tries := 0
	return gax.OnErrorFunc(gax.Backoff{Initial: 200 * time.Millisecond, Multiplier: 3}, func(err error) bool {
		tries++
		return tries < mostTries && (status.Code(err) == codes.ResourceExhausted || status.Code(err) == codes.Unavailable)
	})
})

// Launch creates the attempt's job, or adopts the one that an earlier call created.
func (b *Backend) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	var sent delivery
	created, err := b.batch.CreateJob(ctx, &batchpb.CreateJobRequest{
		Parent: b.region(run.Target), JobId: run.Attempt.BackendName, Job: Build(run, b.settings),
	}, retryOnThrottle, sent.trace())
	answer := status.Convert(err)
	refusal := &job.Refusal{Reason: api.ReasonBackendRefused, Message: answer.Message()}
	switch answer.Code() {
	case codes.OK:
		return b.describe(ctx, run, created)
	case codes.AlreadyExists:
		return b.adopt(ctx, run)
	case codes.PermissionDenied:
		refusal.Message += " (Chute's service account needs roles/batch.jobsEditor, " +
			"and roles/iam.serviceAccountUser on the job's service account)"
	case codes.InvalidArgument, codes.FailedPrecondition, codes.NotFound, codes.OutOfRange:
	default:
		return job.Observation{}, sent.mark(fmt.Errorf("create the Batch job: %w", err))
	}
	// The answer may be to a repeat of a call that was applied, and Batch does not document how it refuses a name in use.
	if found, _ := b.find(ctx, run); found != nil {
		return b.describe(ctx, run, found)
	}
	return job.Observation{}, refusal
}

// delivery follows the tries of one call, whose error describes only the last.
type delivery struct {
	// server is set once a try has had a connection.
	server peer.Peer
	tries  atomic.Int64
}

func (d *delivery) trace() gax.CallOption {
	return gax.WithGRPCOptions(grpc.Peer(&d.server), grpc.OnFinish(func(error) { d.tries.Add(1) }))
}

// mark wraps job.ErrNotSent if no try had a connection, or the only one was not authenticated.
func (d *delivery) mark(err error) error {
	if d.server.Addr == nil || d.tries.Load() == 1 && status.Code(err) == codes.Unauthenticated {
		return fmt.Errorf("%w: %w", job.ErrNotSent, err)
	}
	return err
}

func (b *Backend) adopt(ctx context.Context, run job.Run) (job.Observation, error) {
	found, err := b.batch.GetJob(ctx, &batchpb.GetJobRequest{Name: b.name(run)}, retryOnThrottle)
	if err != nil {
		return job.Observation{}, fmt.Errorf("read the Batch job that already exists: %w", err)
	}
	if !b.owns(run, found) {
		return job.Observation{}, &job.Refusal{
			Reason:  api.ReasonBackendRefused,
			Message: found.GetName() + " exists, and is not Chute's",
		}
	}
	return b.describe(ctx, run, found)
}

// Observe reads the attempt's job.
func (b *Backend) Observe(ctx context.Context, run job.Run) (job.Observation, error) {
	found, err := b.find(ctx, run)
	if found == nil {
		return job.Observation{Phase: job.PhaseAbsent}, err
	}
	return b.describe(ctx, run, found)
}

// Stop cancels the attempt's job. Deleting it would free its name for a late create call.
func (b *Backend) Stop(ctx context.Context, run job.Run) error {
	found, err := b.find(ctx, run)
	if found == nil || !phaseOf(found).Live() {
		return err
	}
	// The operation is not awaited: Batch announces the end, and the record's timer backs that up.
	if _, err := b.batch.CancelJob(ctx, &batchpb.CancelJobRequest{Name: b.name(run)}, retryOnThrottle); err != nil {
		return fmt.Errorf("cancel the Batch job: %w", err)
	}
	return nil
}

// Release has nothing to do: a finished job costs nothing, and Batch drops it after 60 days.
func (*Backend) Release(context.Context, job.Run) error { return nil }

// find returns nil if there is no job of Chute's under the attempt's name.
func (b *Backend) find(ctx context.Context, run job.Run) (*batchpb.Job, error) {
	found, err := b.batch.GetJob(ctx, &batchpb.GetJobRequest{Name: b.name(run)}, retryOnThrottle)
	switch {
	case status.Code(err) == codes.NotFound, err == nil && !b.owns(run, found):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the Batch job: %w", err)
	}
	return found, nil
}

func (b *Backend) owns(run job.Run, found *batchpb.Job) bool {
	labels := found.GetLabels()
	return labels[jobLabel] == run.JobID && labels[installationLabel] == b.settings.Installation
}

func (b *Backend) region(target job.Target) string {
	return "projects/" + b.settings.Project + "/locations/" + TargetOf(target).Region
}

func (b *Backend) name(run job.Run) string {
	return b.region(run.Target) + "/jobs/" + run.Attempt.BackendName
}

// HintFrom finds the job that a Batch notification is about. Nothing else in it is trusted.
func HintFrom(attributes map[string]string) (job.Hint, bool) {
	name, _, _ := strings.Cut(cmp.Or(attributes["JobName"], attributes["TaskName"]), "/taskGroups/")
	return job.ParseBackendName(path.Base(name))
}
