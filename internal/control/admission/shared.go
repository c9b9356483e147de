package admission

import (
	"context"
	"sync"
	"sync/atomic"
)

// Shared lets the workers of one process share passes. In a burst they would
// otherwise each read the same line, and all but one would lose the commit.
type Shared struct {
	*Admitter
	queues sync.Map
}

// passes are those of one queue: at most one that runs, and one that waits to follow it.
type passes struct {
	running chan struct{}
	hasNext atomic.Bool
}

// Admit sees to it that a pass begins after the call. If another worker already waits to
// begin one, it returns at once. Should that pass fail, Sweep serves the line.
func (s *Shared) Admit(ctx context.Context, name string) error {
	entry, _ := s.queues.LoadOrStore(name, &passes{running: make(chan struct{}, 1)})
	p := entry.(*passes)
	if p.hasNext.Swap(true) {
		return nil
	}
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
		p.hasNext.Store(false)
		return s.Admitter.Admit(ctx, name)
	case <-ctx.Done():
		p.hasNext.Store(false)
		return ctx.Err()
	}
}
