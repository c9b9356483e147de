package cli

import (
	"context"
	"sync"

	"github.com/chutejobs/chute/internal/job"
)

// skipWarner warns once of each record that cannot be decoded, however often a command reads past it.
type skipWarner struct {
	stderr *printer
	mu     sync.Mutex
	warned map[string]bool
}

func newSkipWarner(stderr *printer) *skipWarner {
	return &skipWarner{stderr: stderr, warned: map[string]bool{}}
}

func (w *skipWarner) warn(_ context.Context, skipped *job.UnreadableError) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.warned[skipped.ID] {
		w.warned[skipped.ID] = true
		w.stderr.Printf("A job is left out: %s\n", cell(skipped.Error()))
	}
}

func (w *skipWarner) hasWarned() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.warned) > 0
}
