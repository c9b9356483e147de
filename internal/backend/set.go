package backend

import (
	"context"
	"time"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Set has a client of each driver, by its name. It is itself a Client, a Watcher, a Lister and a Surveyor, for any target.
type Set map[string]Client

// Open returns the backends of the clients' installation. It does no I/O.
func Open(clients *gcp.Clients) Set {
	set := Set{}
	for name, driver := range drivers {
		set[name] = driver.Open(clients)
	}
	return set
}

func (s Set) of(target job.Target) (Client, error) {
	client, known := s[target.Backend()]
	if !known {
		return nil, noDriver(target.Name)
	}
	return client, nil
}

// Launch implements Runner.
func (s Set) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	client, err := s.of(run.Target)
	if err != nil {
		return job.Observation{}, err
	}
	return client.Launch(ctx, run)
}

// Observe implements Runner.
func (s Set) Observe(ctx context.Context, run job.Run) (job.Observation, error) {
	client, err := s.of(run.Target)
	if err != nil {
		return job.Observation{}, err
	}
	return client.Observe(ctx, run)
}

// ObserveTasks implements TaskObserver.
func (s Set) ObserveTasks(ctx context.Context, run job.Run) (job.Observation, error) {
	if observer, ok := s[run.Target.Backend()].(TaskObserver); ok {
		return observer.ObserveTasks(ctx, run)
	}
	return s.Observe(ctx, run)
}

// Stop implements Runner.
func (s Set) Stop(ctx context.Context, run job.Run) error {
	client, err := s.of(run.Target)
	if err != nil {
		return err
	}
	return client.Stop(ctx, run)
}

// Release implements Runner.
func (s Set) Release(ctx context.Context, run job.Run) error {
	client, err := s.of(run.Target)
	if err != nil {
		return err
	}
	return client.Release(ctx, run)
}

// LogTail implements Runner.
func (s Set) LogTail(ctx context.Context, run job.Run) (string, error) {
	client, err := s.of(run.Target)
	if err != nil {
		return "", err
	}
	return client.LogTail(ctx, run)
}

// Logs implements Client.
func (s Set) Logs(ctx context.Context, run job.Run, since time.Time, emit func(job.LogLine)) error {
	client, err := s.of(run.Target)
	if err != nil {
		return err
	}
	return client.Logs(ctx, run, since, emit)
}

// CheckAccess implements Client.
func (s Set) CheckAccess(ctx context.Context, target config.Target) *AccessFault {
	return s[target.Settings.Kind()].CheckAccess(ctx, target)
}

// Watch implements Watcher.
func (s Set) Watch(ctx context.Context, target job.Target, changed func(attempt string)) (Cache, func(), error) {
	watcher, ok := s[target.Backend()].(Watcher)
	if !ok {
		return nil, nil, noDriver(target.Name)
	}
	return watcher.Watch(ctx, target, changed)
}

// ListLive implements Lister.
func (s Set) ListLive(ctx context.Context, target job.Target, slot job.Slot) (map[string]job.Listed, error) {
	lister, ok := s[target.Backend()].(Lister)
	if !ok {
		return nil, noDriver(target.Name)
	}
	return lister.ListLive(ctx, target, slot)
}

// Survey implements Surveyor.
func (s Set) Survey(ctx context.Context, target job.Target) (Room, error) {
	surveyor, ok := s[target.Backend()].(Surveyor)
	if !ok {
		return nil, noDriver(target.Name)
	}
	return surveyor.Survey(ctx, target)
}

// Nodes implements Surveyor.
func (s Set) Nodes(ctx context.Context, target config.Target) ([]quota.Node, error) {
	surveyor, ok := s[target.Settings.Kind()].(Surveyor)
	if !ok {
		return nil, noDriver(target.Name)
	}
	return surveyor.Nodes(ctx, target)
}
