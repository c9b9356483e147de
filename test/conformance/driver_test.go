package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// The driver "process" runs containers as processes of this machine. No other package knows of it,
// so it shows that a backend needs only the interfaces of package backend.
//
// This file has its settings, host_test.go its client, and execution_test.go one attempt.

const processKind = "process"

func init() { backend.Register(processDriver{}) }

type processDriver struct{}

func (processDriver) NewConfig() config.TargetSettings               { return new(processConfig) }
func (processDriver) NewTarget() job.TargetSettings                  { return new(processTarget) }
func (processDriver) NewMachine() job.MachineSettings                { return new(processMachine) }
func (processDriver) Open(clients *gcp.Clients) backend.Client       { return processClient{clients.Storage} }
func (processDriver) CheckRequest(request.Request, *document.Errors) {}
func (processDriver) Platform(job.Machine) container.Platform        { return container.Platform{} }
func (processDriver) Links(job.Run, gcp.Settings) []gcp.Link         { return nil }

func (processDriver) CheckSecret(file string) error {
	if file != "" && !filepath.IsLocal(file) {
		return errors.New("must be a file in the target's folder")
	}
	return nil
}

func (processDriver) Plan(run job.Run, _ gcp.Settings) ([]json.RawMessage, error) {
	var plan []json.RawMessage
	for role := range run.Spec.Roles {
		encoded, err := json.Marshal(containerOf(run, role))
		if err != nil {
			return nil, err
		}
		plan = append(plan, encoded)
	}
	return plan, nil
}

// processConfig is the driver's part of a target in chute.yaml.
type processConfig struct {
	// Dir holds the secrets and the tasks' files.
	Dir string `json:"dir"`
}

func (*processConfig) Kind() string           { return processKind }
func (*processConfig) HasNodes() bool         { return false }
func (*processConfig) GoogleAccount() string  { return "" }
func (*processConfig) AnchorPaths(string)     {}
func (*processConfig) CheckDeployable() error { return errors.New("runs jobs on this machine") }

func (c *processConfig) Validate(at document.Position, errs *document.Errors) {
	if !filepath.IsAbs(c.Dir) {
		errs.Add(at.Field("dir"), "must be an absolute path")
	}
}

func (c *processConfig) Resolve(config.Resolution) job.TargetSettings {
	return &processTarget{Dir: c.Dir}
}

func (*processConfig) Machine(_ config.Resolution, role config.Role, _ api.Variant) (job.Machine, error) {
	if role.Needs.Accelerator.Count > 0 {
		return job.Machine{}, errors.New("it has no accelerators")
	}
	return job.Machine{Resources: role.Needs, Settings: new(processMachine)}, nil
}

func (*processConfig) Hardware(request.Request, job.Machine) config.Hardware {
	return config.Hardware{}
}

func (processClient) CheckAccess(_ context.Context, target config.Target) *backend.AccessFault {
	if _, err := os.Stat(target.Settings.(*processConfig).Dir); err != nil {
		return &backend.AccessFault{Err: err, Fix: "Create the target's folder."}
	}
	return nil
}

// processTarget is what a record stores of a target.
type processTarget struct {
	Dir string `json:"dir"`
}

func (*processTarget) Kind() string       { return processKind }
func (*processTarget) Format() int        { return 2 }
func (*processTarget) NodesKey() string   { return "" }
func (t *processTarget) WatchKey() string { return job.Digest([]byte(t.Dir)) }

// processMachine is what a record stores of a machine.
type processMachine struct{}

func (*processMachine) Kind() string                            { return processKind }
func (*processMachine) Format() int                             { return 2 }
func (*processMachine) Describe(job.Resources) string           { return "a process" }
func (*processMachine) MaxMemory(requested job.Resources) int64 { return requested.Memory }
