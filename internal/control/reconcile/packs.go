package reconcile

import (
	"context"
	"errors"

	"github.com/chutejobs/chute/internal/job"
)

// withdraw reports whether the cancelled member is sure never to start.
func (p *pass) withdraw(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	withdrawn, err := p.Packs.Withdraw(ctx, &p.record)
	if err != nil {
		p.log.WarnContext(ctx, "cannot tell the agent of the cancel yet", "error", err)
	}
	return withdrawn
}

// cancelPackIfEmpty saves the start of a machine that would have nothing to run.
func (p *pass) cancelPackIfEmpty(ctx context.Context) error {
	pack := p.record.Current().Pack
	empty, err := p.Packs.IsEmpty(ctx, pack)
	if !empty {
		return err
	}
	if err := p.Cancel(ctx, pack); !errors.Is(err, job.ErrNotFound) {
		return err
	}
	return nil // The pack's record has expired.
}
