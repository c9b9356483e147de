package topics

import (
	"context"

	"github.com/chutejobs/chute/internal/gcp"
)

// ActionPack is the action, on the topic of wake-ups, that asks for a packer.
const ActionPack = "pack"

// WakePacker asks for a packer.
func (p *Publisher) WakePacker(ctx context.Context) error {
	return p.publish(ctx, gcp.Wake, nil, map[string]string{AttrAction: ActionPack})
}
