package watch

import (
	"context"
	"sync"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// Waker wakes a target's watcher after a launch, unless a wake-up that it sent a moment ago still guarantees one.
type Waker struct {
	Watcher *Watcher

	mu   sync.Mutex
	sent map[string]time.Time
}

// Launched is for an attempt whose objects may now exist. If the wake-up fails, Sweep sends the next.
func (w *Waker) Launched(ctx context.Context, run job.Run) {
	if key := run.Target.WatchKey(); key == "" || !w.isDue(key) {
		return
	}
	if err := w.Watcher.WakePublisher.Wake(ctx, job.Hint{JobID: run.JobID, Attempt: run.Attempt.Number}); err != nil {
		w.Watcher.Log.WarnContext(ctx, "cannot wake the watcher", "target", run.Target.Name, "error", err)
	}
}

func (w *Waker) isDue(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.sent[key]) < w.Watcher.Timing.guarantee()/2 {
		return false
	}
	if w.sent == nil {
		w.sent = map[string]time.Time{}
	}
	w.sent[key] = time.Now()
	return true
}
