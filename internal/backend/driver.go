// Package backend says what a backend's driver must do, and sends each attempt to the driver of its target.
//
// A driver is a package that calls Register when it is imported. It owns its part of chute.yaml, the fitting of a
// request to its machines, what a record stores of both, and the calls that run an attempt. Package drivers imports
// those that Chute ships. No other code asks which backend it has.
package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Driver is a kind of backend. None of its methods does I/O.
type Driver interface {
	config.Backend
	// CheckRequest adds the faults of the request's fields for this backend, if it has any.
	CheckRequest(req request.Request, errs *document.Errors)
	// NewTarget and NewMachine return empty settings, into which a stored record is read.
	NewTarget() job.TargetSettings
	NewMachine() job.MachineSettings
	// Platform says what a container finds on one of the backend's machines.
	Platform(machine job.Machine) container.Platform
	// Plan returns the objects that a launch would create, as their API spells them.
	Plan(run job.Run, settings gcp.Settings) ([]json.RawMessage, error)
	// Links names the objects of an attempt that was launched.
	Links(run job.Run, settings gcp.Settings) []gcp.Link
	// Open returns a client that connects on first use.
	Open(clients *gcp.Clients) Client
}

// Runner runs attempts. Every method is safe to repeat, and to call from several workers at once.
type Runner interface {
	// Launch creates whichever of the attempt's objects do not exist yet. An
	// error is a *job.Refusal if asking again cannot help, and wraps job.ErrNotSent
	// if the call is certain to have created nothing.
	Launch(ctx context.Context, run job.Run) (job.Observation, error)
	// Observe reports the attempt as it is now.
	Observe(ctx context.Context, run job.Run) (job.Observation, error)
	// Stop asks the attempt to end, and keeps its name taken. An absent attempt is no error.
	Stop(ctx context.Context, run job.Run) error
	// Release lets the backend forget an attempt that is over.
	Release(ctx context.Context, run job.Run) error
	// LogTail returns the last lines of the attempt's output.
	LogTail(ctx context.Context, run job.Run) (string, error)
}

// Client talks to one kind of backend, for all of its targets. It may also be a Watcher, a Lister, a Surveyor and a TaskObserver.
type Client interface {
	Runner
	// Logs hands each line written at or after since to emit, oldest first.
	Logs(ctx context.Context, run job.Run, since time.Time, emit func(job.LogLine)) error
	// CheckAccess tries the caller's rights on a target. It returns nil if they suffice.
	CheckAccess(ctx context.Context, target config.Target) *AccessFault
}

// AccessFault is why a target cannot be used.
type AccessFault struct {
	Err error
	// Fix says what to do about it.
	Fix string
	// Denied is set if a grant is missing, which may only be slow to take effect.
	Denied bool
}

// Watcher is the Client of a backend that does not announce its changes. Its targets have a WatchKey.
type Watcher interface {
	// Watch follows the live attempts of a target until ctx ends, and wait returns once it has stopped.
	// changed gets an attempt's backend name whenever its state may have changed, and that of
	// every live attempt once the cache is listed. It must not block.
	Watch(ctx context.Context, target job.Target, changed func(attempt string)) (cache Cache, wait func(), err error)
}

// Cache is what a watch has seen.
type Cache interface {
	// Observe reports an attempt, if the cache has all of it. An absence proves nothing here.
	Observe(run job.Run) (seen job.Observation, whole bool)
	// Listed reports whether the cache has seen the whole target. Until then, Live proves nothing.
	Listed() bool
	// Live returns one of the attempts that have not ended, if there is any.
	Live() (attempt string, found bool)
}

// Lister is the Client of a backend that can list its live attempts. Its targets are job.ListableSettings.
type Lister interface {
	// ListLive returns a slot's attempts that wait or run, by backend name, on all targets with this one's ListKey.
	// With an error, it returns those that it had found.
	ListLive(ctx context.Context, target job.Target, slot job.Slot) (map[string]job.Listed, error)
}

// TaskObserver is a Client whose Observe saves calls by leaving out which tasks of a running array have ended.
type TaskObserver interface {
	// ObserveTasks is Observe, with Done and Failed.
	ObserveTasks(ctx context.Context, run job.Run) (job.Observation, error)
}

// Surveyor is the Client of a backend whose nodes can be full. Its targets have a NodesKey.
type Surveyor interface {
	// Survey takes a snapshot of a target's nodes.
	Survey(ctx context.Context, target job.Target) (Room, error)
	// Nodes returns what each of a target's nodes has and holds.
	Nodes(ctx context.Context, target config.Target) ([]quota.Node, error)
}

// Room is one snapshot of a target's nodes.
type Room interface {
	// Expect counts those of an attempt's containers that have no node yet.
	Expect(run job.Run)
	// Reserve counts all of an attempt's containers if they all fit, and reports whether they do.
	Reserve(run job.Run) bool
}

var drivers = map[string]Driver{}

// Register makes a driver known to configurations, requests and records. Call it from an init function.
func Register(driver Driver) {
	drivers[driver.NewConfig().Kind()] = driver
	config.RegisterBackend(driver)
	request.RegisterCheck(driver.CheckRequest)
	job.RegisterSettings(driver.NewTarget, driver.NewMachine)
}

// Plan returns the objects that a launch would create, as their API spells them.
func Plan(run job.Run, settings gcp.Settings) ([]json.RawMessage, error) {
	driver, known := drivers[run.Target.Backend()]
	if !known {
		return nil, noDriver(run.Target.Name)
	}
	return driver.Plan(run, settings)
}

// Links names the objects that an attempt has on its backend.
func Links(run job.Run, settings gcp.Settings) []gcp.Link {
	driver, known := drivers[run.Target.Backend()]
	if !known || run.Attempt.BackendUID == "" {
		return nil
	}
	return driver.Links(run, settings)
}

func noDriver(target string) error {
	return fmt.Errorf("this version of Chute has no driver that can do this on the target %s", target)
}
