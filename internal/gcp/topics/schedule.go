package topics

import (
	"context"

	"github.com/chutejobs/chute/internal/gcp"
)

// AttrSchedule names a schedule to run now, on a message to Sweep.
const AttrSchedule = "schedule"

// RunSchedule asks for one run of a schedule. The reply token is also the run's identity.
// It uses Sweep's topic, to which submitters cannot publish, since a schedule may use a queue that they may not.
func (p *Publisher) RunSchedule(ctx context.Context, name, reply string) error {
	return p.publish(ctx, gcp.Sweep, nil, map[string]string{AttrSchedule: name, AttrReply: reply})
}
