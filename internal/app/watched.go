package app

import (
	"context"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/job"
)

// waking is a backend whose launches wake a watcher.
type waking struct {
	backend.Runner
	waker *watch.Waker
}

func (b waking) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	// Even a call that fails may have created something.
	defer b.waker.Launched(context.WithoutCancel(ctx), run)
	return b.Runner.Launch(ctx, run)
}

// cached is a backend that looks at what has been read already before it asks the backend.
type cached struct {
	backend.Runner
	seen func(job.Run) (job.Observation, bool)
}

func (b cached) Observe(ctx context.Context, run job.Run) (job.Observation, error) {
	if seen, ok := b.seen(run); ok {
		return seen, nil
	}
	return b.Runner.Observe(ctx, run)
}

// ReconcileFromCache reconciles a job, and asks its backend only for what seen does not have.
func (a *App) ReconcileFromCache(ctx context.Context, hint job.Hint, seen func(job.Run) (job.Observation, bool)) error {
	reconciler := *a.Reconciler
	reconciler.Backend = cached{reconciler.Backend, seen}
	return reconciler.Reconcile(ctx, hint)
}
