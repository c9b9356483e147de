package config

import (
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/driverjson"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Backend is the part of a driver that reads what operators write.
type Backend interface {
	// NewConfig returns empty settings for a target. Their Kind is the driver's name.
	NewConfig() TargetSettings
	// CheckSecret refuses text that does not say where this backend keeps a secret.
	CheckSecret(reference string) error
}

// LocalBackend is a Backend for which `chute dev` has a stand-in.
type LocalBackend interface {
	// LocalConfig returns the target of a configuration that has none.
	LocalConfig() TargetSettings
}

// TargetSettings is a driver's part of a target in chute.yaml. No method does I/O.
type TargetSettings interface {
	// Kind is the driver's name, and that of the target's field.
	Kind() string
	// Validate adds the settings' faults to errs.
	Validate(at document.Position, errs *document.Errors)
	// AnchorPaths makes the paths of local files absolute, given the configuration's folder.
	AnchorPaths(folder string)
	// CheckDeployable refuses settings that work only on someone's own machine.
	CheckDeployable() error
	// HasNodes reports whether the target can be full. Its driver's client is then a backend.Surveyor.
	HasNodes() bool
	// GoogleAccount returns the Google service account that jobs run as, if the target names one.
	GoogleAccount() string

	// Resolve returns what a job's record keeps of the target.
	Resolve(r Resolution) job.TargetSettings
	// Machine returns what one replica or task of a role runs on, or why the target cannot run it.
	Machine(r Resolution, role Role, variant api.Variant) (job.Machine, error)
	// Hardware says what the request chose of a machine through this backend's own fields.
	Hardware(req request.Request, machine job.Machine) Hardware
}

// Resolution is a request that is being fitted to one target.
type Resolution struct {
	Request request.Request
	// Spec is whole, except for its targets.
	Spec   *job.Spec
	Config *Config
	// Target is the target's name.
	Target string
	// Warn adds a warning to the job. A repeated one counts once.
	Warn func(format string, args ...any)
}

// Role is what a set of replicas runs, and what each needs on any target.
type Role struct {
	job.Role
	Needs  job.Resources
	Limits Limits
	// DefaultCPU and DefaultMemory are set if neither the request nor its size states that amount.
	DefaultCPU, DefaultMemory bool
}

// Hardware is what a request can choose beside `resources`. The policy bounds it too.
type Hardware struct {
	// MachineType is empty unless the request chose it, in the field at MachineTypeAt.
	MachineType   string
	MachineTypeAt document.Position
	// SizedByType is set if the CPU and memory that the request leaves out are the machine type's.
	SizedByType bool
	Disks       []Disk
}

// Disk is a disk that a request asks for, with the field that does.
type Disk struct {
	Size int64
	At   document.Position
}

var (
	backends    = map[string]Backend{}
	targetKinds = driverjson.Kinds[TargetSettings]{}
)

// RegisterBackend lets configurations name a backend. Only backend.Register calls it.
func RegisterBackend(backend Backend) {
	backends[backend.NewConfig().Kind()] = backend
	targetKinds.Add(backend.NewConfig)
}

// BackendNames returns the names of the drivers that this program has, in order.
func BackendNames() []string { return slices.Sorted(maps.Keys(backends)) }
