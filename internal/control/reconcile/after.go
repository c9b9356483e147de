package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// fewDependencies is how many are cheaper to read whole than to ask the index about.
const fewDependencies = 8

// readDependencies finds out how the awaited jobs stand, and whether they wait for this one.
func (p *pass) readDependencies(ctx context.Context) (job.Dependencies, error) {
	dependencies, err := p.readAwaited(ctx)
	if err != nil {
		return job.Dependencies{}, err
	}
	dependencies.Cycle, err = p.findCycle(ctx)
	p.dependencies = &dependencies
	return dependencies, err
}

// readAwaited reads the first awaited job whole. Of a long list it reads each
// other job only once, when that has ended, however often this one is woken.
func (p *pass) readAwaited(ctx context.Context) (job.Dependencies, error) {
	awaits := p.record.Awaits
	if len(awaits) <= fewDependencies || p.record.ArrivalsOverdue(p.Now()) {
		return p.readWhole(ctx, awaits)
	}
	dependencies, err := p.readWhole(ctx, awaits[:1])
	if err != nil {
		return dependencies, err
	}
	first := dependencies.Found[awaits[0]].State
	if p.dependencies != nil && !first.Terminal() {
		// This pass has just asked about the others, and a failure since then wakes the job again.
		dependencies.AllArrived = p.dependencies.AllArrived
		return dependencies, nil
	}
	succeeded, unsuccessful, err := p.Store.Ended(ctx, awaits[1:])
	if err != nil {
		return dependencies, err
	}
	if len(unsuccessful) > 0 {
		failed, err := p.Store.GetAll(ctx, unsuccessful[:1])
		maps.Copy(dependencies.Found, failed)
		dependencies.AllArrived = true // One failure decides, so the others do not matter.
		return dependencies, err
	}
	for _, id := range succeeded {
		dependencies.Found[id] = job.Record{Job: api.Job{Summary: api.Summary{ID: id, State: api.Succeeded}}}
	}
	dependencies.AllArrived, err = p.allArrived(ctx, dependencies.Found)
	if err == nil && !dependencies.AllArrived && first.Terminal() {
		// The index lacks jobs that an earlier release wrote, and those would otherwise be found one at a time.
		return p.readWhole(ctx, awaits)
	}
	return dependencies, err
}

func (p *pass) readWhole(ctx context.Context, ids []string) (job.Dependencies, error) {
	found, err := p.Store.GetAll(ctx, ids)
	return job.Dependencies{Found: found}, err
}

func (p *pass) allArrived(ctx context.Context, found map[string]job.Record) (bool, error) {
	if !p.record.AwaitsArrivals() {
		return true, nil
	}
	unread := slices.DeleteFunc(slices.Clone(p.record.Awaits), func(id string) bool { return found[id].State != "" })
	live, err := p.Store.CountLive(ctx, unread)
	return live == len(unread), err
}

// wakeDependents enqueues the jobs that wait for this one. A failure wakes them all,
// and a success only those that have this job first in their list.
func (p *pass) wakeDependents(ctx context.Context) error {
	ids, err := p.Store.Dependents(ctx, p.record.ID, p.record.State == api.Succeeded)
	if err != nil {
		return err
	}
	return p.Enqueue(ctx, ids)
}
