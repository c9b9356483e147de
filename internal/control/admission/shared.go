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

type passes struct {
	running chan struct{}
	begun   atomic.Int64
	// served is the number of the last pass that succeeded.
	served int64
}

// Admit returns once a pass that began after the call has succeeded.
func (s *Shared) Admit(ctx context.Context, name string) error {
	entry, _ := s.queues.LoadOrStore(name, &passes{running: make(chan struct{}, 1)})
	p := entry.(*passes)
	before := p.begun.Load()
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if p.served > before {
		return nil
	}
	number := p.begun.Add(1)
	err := s.Admitter.Admit(ctx, name)
	if err == nil {
		p.served = number
	}
	return err
}
