package backend

import (
	"context"
	"fmt"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
)

// Creator writes to the work bucket.
type Creator interface {
	// Create takes an object that exists for written.
	Create(ctx context.Context, at api.Location, content []byte) error
}

// WithManifests is a Runner that writes what an attempt's agents will read before it launches them.
type WithManifests struct {
	Runner
	Work Creator
}

// Launch implements Runner.
func (w WithManifests) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	driver, known := drivers[run.Target.Backend()]
	if !known {
		return w.Runner.Launch(ctx, run) // That says so.
	}
	for role, machine := range run.Machines {
		for _, object := range container.WorkObjects(run, role, driver.Platform(machine)) {
			if err := w.Work.Create(ctx, object.At, object.Content); err != nil {
				return job.Observation{}, fmt.Errorf("%w: %w", job.ErrNotSent, err)
			}
		}
	}
	return w.Runner.Launch(ctx, run)
}
