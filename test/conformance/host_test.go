package conformance

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/runner"
)

// host is the backend behind the driver "process". It outlives any one client, as a real one does.
type host struct {
	dir     string
	runner  runner.Runner
	running sync.WaitGroup

	// mu also guards the state of each execution.
	mu         sync.Mutex
	executions map[string]*execution
	watches    map[context.Context]func(attempt string)
}

// hosts has each *host by its folder.
var hosts sync.Map

// startHost returns the folder of a host that lasts until the test ends.
func startHost(t *testing.T) string {
	h := &host{
		dir:        t.TempDir(),
		runner:     runner.NewProcess(),
		executions: map[string]*execution{},
		watches:    map[context.Context]func(string){},
	}
	hosts.Store(h.dir, h)
	t.Cleanup(func() {
		for _, e := range h.executions {
			e.stop()
		}
		h.running.Wait()
	})
	return h.dir
}

func hostOf(target job.Target) *host {
	h, _ := hosts.Load(target.Settings.(*processTarget).Dir)
	return h.(*host)
}

// update changes an execution, and announces that to every watch.
func (h *host) update(e *execution, change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	for _, changed := range h.watches {
		changed(e.run.Attempt.BackendName)
	}
}

// Observe implements backend.Cache.
func (h *host) Observe(run job.Run) (job.Observation, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e, found := h.executions[run.Attempt.BackendName]
	if !found {
		return job.Observation{Phase: job.PhaseAbsent}, false
	}
	return e.describe(), true
}

// Listed implements backend.Cache.
func (*host) Listed() bool { return true }

// Live implements backend.Cache.
func (h *host) Live() (string, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, e := range h.executions {
		if e.finishedAt.IsZero() {
			return name, true
		}
	}
	return "", false
}

func (h *host) log(run job.Run) []job.LogLine {
	h.mu.Lock()
	defer h.mu.Unlock()
	if e, found := h.executions[run.Attempt.BackendName]; found {
		return slices.Clone(e.log)
	}
	return nil
}

// processClient is a backend.Client and a backend.Watcher.
type processClient struct{ storage *storage.Client }

func (c processClient) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	h := hostOf(run.Target)
	h.mu.Lock()
	defer h.mu.Unlock()
	e, found := h.executions[run.Attempt.BackendName]
	if !found {
		lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
		e = &execution{host: h, storage: c.storage, run: run, uid: rand.Text(), stop: stop}
		h.executions[run.Attempt.BackendName] = e
		h.running.Go(func() { e.runAll(lifetime) })
	}
	return e.describe(), nil
}

func (processClient) Observe(_ context.Context, run job.Run) (job.Observation, error) {
	seen, _ := hostOf(run.Target).Observe(run)
	return seen, nil
}

func (processClient) Stop(_ context.Context, run job.Run) error {
	h := hostOf(run.Target)
	h.mu.Lock()
	defer h.mu.Unlock()
	if e, found := h.executions[run.Attempt.BackendName]; found {
		e.stopped = true
		e.stop()
	}
	return nil
}

// Release keeps the execution, so that its name stays taken.
func (processClient) Release(context.Context, job.Run) error { return nil }

func (processClient) LogTail(_ context.Context, run job.Run) (string, error) {
	lines := hostOf(run.Target).log(run)
	if role, position, found := run.DecisiveTask(); found {
		lines = slices.DeleteFunc(lines, func(line job.LogLine) bool { return line.Task != run.TaskName(role, position) })
	}
	return job.JoinLog(lines[max(0, len(lines)-job.LogTailLines):]), nil
}

func (processClient) Logs(_ context.Context, run job.Run, since time.Time, emit func(job.LogLine)) error {
	for _, line := range hostOf(run.Target).log(run) {
		if !line.Time.Before(since) {
			emit(line)
		}
	}
	return nil
}

func (processClient) Watch(ctx context.Context, target job.Target, changed func(string)) (backend.Cache, func(), error) {
	h := hostOf(target)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watches[ctx] = changed
	for name := range h.executions {
		changed(name)
	}
	wait := func() {
		<-ctx.Done()
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.watches, ctx)
	}
	return h, wait, nil
}
