// Package queues tests limits, order and placement through a whole local installation.
package queues

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/harness"
)

// held is a runner whose tasks run until the test ends them.
type held struct {
	mu            sync.Mutex
	exits         map[string]chan int
	running, peak int
	// open, once closed, ends every task with success.
	open chan struct{}
}

func (h *held) exit(id string) chan int {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.exits[id] == nil {
		h.exits[id] = make(chan int, 1)
	}
	return h.exits[id]
}

func (h *held) count(change int) (peak int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running += change
	h.peak = max(h.peak, h.running)
	return h.peak
}

func (h *held) Run(ctx context.Context, task runner.Task) (int, error) {
	h.count(1)
	defer h.count(-1)
	select {
	case code := <-h.exit(task.Env["CHUTE_JOB_ID"]):
		return code, nil
	case <-h.open:
		return 0, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (*held) Notice() string { return "" }

// installation has no Sweep after its first, so whatever happens in it happens at once or never.
type installation struct {
	*harness.Chute
	tasks *held
	t     *testing.T
}

func start(t *testing.T, config string, change ...func(*dev.Options)) installation {
	tasks := &held{exits: map[string]chan int{}, open: make(chan struct{})}
	return installation{harness.Start(t, config, append(change, func(o *dev.Options) {
		o.Runner, o.MaxTasks, o.SweepEvery = tasks, 200, time.Hour
	})...), tasks, t}
}

func request(name, fields string) string {
	return fmt.Sprintf("{name: %s, key: k, image: alpine, command: [work], %s}", name, fields)
}

func idOf(name string) string { return api.JobID(name, "k") }

func (in installation) running(name, fields string) string {
	id := in.Submit(request(name, fields))
	in.AwaitState(id, api.Running, api.ReasonStarted)
	return id
}

func (in installation) inLine(name, fields string) string {
	id := in.Submit(request(name, fields))
	in.AwaitState(id, api.Queued, api.ReasonInLine)
	return id
}

func (in installation) succeed(id string) {
	in.tasks.exit(id) <- 0
	in.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
}

func (in installation) queue(name string) remote.Queue {
	for _, q := range harness.Decode[[]remote.Queue](in.t, in.Run("queues", "-o", "json")) {
		if q.Name == name {
			return q
		}
	}
	in.t.Fatalf("there is no queue %s", name)
	return remote.Queue{}
}

func (in installation) requireEmpty(name string) {
	in.t.Helper()
	q := in.queue(name)
	for _, a := range q.Resources {
		if q.Waiting+a.Used+a.Pipelined+a.Releasing != 0 {
			in.t.Errorf("%d jobs wait, and the books are not back to zero: %+v", q.Waiting, a)
		}
	}
}
