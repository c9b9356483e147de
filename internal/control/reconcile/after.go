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
func (l *pass) readDependencies(ctx context.Context) (job.Dependencies, error) {
	dependencies, err := l.readAwaited(ctx)
	if err != nil {
		return job.Dependencies{}, err
	}
	dependencies.Cycle, err = l.findCycle(ctx)
	l.dependencies = &dependencies
	return dependencies, err
}

// readAwaited reads the first awaited job whole. Of a long list it reads each
// other job only once, when that has ended, however often this one is woken.
func (l *pass) readAwaited(ctx context.Context) (job.Dependencies, error) {
	awaits := l.record.Awaits
	if len(awaits) <= fewDependencies || l.record.ArrivalsOverdue(l.Now()) {
		return l.readWhole(ctx, awaits)
	}
	dependencies, err := l.readWhole(ctx, awaits[:1])
	if err != nil {
		return dependencies, err
	}
	first := dependencies.Found[awaits[0]].State
	if l.dependencies != nil && !first.Terminal() {
		// This look has just asked about the others, and a failure since then wakes the job again.
		dependencies.AllArrived = l.dependencies.AllArrived
		return dependencies, nil
	}
	succeeded, unsuccessful, err := l.Store.Ended(ctx, awaits[1:])
	if err != nil {
		return dependencies, err
	}
	if len(unsuccessful) > 0 {
		failed, err := l.Store.GetAll(ctx, unsuccessful[:1])
		maps.Copy(dependencies.Found, failed)
		dependencies.AllArrived = true // One failure decides, so the others do not matter.
		return dependencies, err
	}
	for _, id := range succeeded {
		dependencies.Found[id] = job.Record{Job: api.Job{Summary: api.Summary{ID: id, State: api.Succeeded}}}
	}
	dependencies.AllArrived, err = l.allArrived(ctx, dependencies.Found)
	if err == nil && !dependencies.AllArrived && first.Terminal() {
		// The index lacks jobs that an earlier release wrote, and those would otherwise be found one at a time.
		return l.readWhole(ctx, awaits)
	}
	return dependencies, err
}

func (l *pass) readWhole(ctx context.Context, ids []string) (job.Dependencies, error) {
	found, err := l.Store.GetAll(ctx, ids)
	return job.Dependencies{Found: found}, err
}

func (l *pass) allArrived(ctx context.Context, found map[string]job.Record) (bool, error) {
	if !l.record.AwaitsArrivals() {
		return true, nil
	}
	unread := slices.DeleteFunc(slices.Clone(l.record.Awaits), func(id string) bool { return found[id].State != "" })
	live, err := l.Store.CountLive(ctx, unread)
	return live == len(unread), err
}

// wakeDependents hands out the jobs for which this one's end is news. A success
// is news only to those that await it first.
func (l *pass) wakeDependents(ctx context.Context) error {
	ids, err := l.Store.Dependents(ctx, l.record.ID, l.record.State == api.Succeeded)
	if err != nil {
		return err
	}
	return l.Enqueue(ctx, ids)
}
