package batch

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Name is the driver's, in chute.yaml and in records.
const Name = "batch"

func init() { backend.Register(driver{}) }

type driver struct{}

func (driver) NewConfig() config.TargetSettings   { return new(Config) }
func (driver) LocalConfig() config.TargetSettings { return &Config{Region: "us-central1"} }
func (driver) NewTarget() job.TargetSettings      { return new(Target) }
func (driver) NewMachine() job.MachineSettings    { return new(VM) }

func (driver) Open(clients *gcp.Clients) backend.Client { return New(clients) }

var secretVersionForm = regexp.MustCompile(`^projects/[^/]+/secrets/[\w-]+/versions/[\w-]+$`)

func (driver) CheckSecret(reference string) error {
	return config.CheckForm(reference, secretVersionForm, "projects/P/secrets/S/versions/V")
}

func (driver) Platform(machine job.Machine) container.Platform { return platformOf(machine) }

func (driver) Plan(run job.Run, settings gcp.Settings) ([]json.RawMessage, error) {
	object, err := protojson.Marshal(Build(run, settings))
	return []json.RawMessage{object}, err
}

func (driver) Links(run job.Run, settings gcp.Settings) []gcp.Link {
	name, region := run.Attempt.BackendName, TargetOf(run.Target).Region
	return []gcp.Link{settings.Link(name, settings.Project, "batch/jobsDetail/regions", region, "jobs", name, "details")}
}

// CheckAccess lists one job of the target's region.
func (b *Backend) CheckAccess(ctx context.Context, target config.Target) *backend.AccessFault {
	region := "projects/" + b.settings.Project + "/locations/" + target.Settings.(*Config).Region
	_, err := b.batch.ListJobs(ctx, &batchpb.ListJobsRequest{Parent: region, PageSize: 1}).Next()
	if err == nil || errors.Is(err, iterator.Done) {
		return nil
	}
	return &backend.AccessFault{
		Err:    err,
		Fix:    "Check the target's region. `make deploy` enables Batch and grants the functions roles/batch.jobsEditor.",
		Denied: status.Code(err) == codes.PermissionDenied,
	}
}
