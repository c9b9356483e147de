package topics

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
)

// AttrPause carries a pause or a resume. It is not in the body, which an earlier revision would read as job ids.
const AttrPause = "pause"

// The texts have attributes of their own, since JSON's escapes could take them past an attribute's 1,024 bytes.
const (
	attrPauseBy     = "by"
	attrPauseReason = "reason"
)

// OrderPause sends a pause or a resume on Sweep's topic, to which operators may publish and submitters may not.
func (p *Publisher) OrderPause(ctx context.Context, order job.PauseOrder) error {
	encoded, err := json.Marshal(job.PauseOrder{Scope: order.Scope, Serial: order.Serial, Paused: order.Paused})
	if err != nil {
		return err
	}
	attributes := map[string]string{AttrPause: string(encoded), attrPauseBy: p.sender()}
	if order.Reason != "" {
		attributes[attrPauseReason] = order.Reason
	}
	return p.publish(ctx, gcp.Sweep, nil, attributes)
}

// ReadPauseOrder decodes and checks a message that has AttrPause.
func ReadPauseOrder(attributes map[string]string) (order job.PauseOrder, _ error) {
	if err := json.Unmarshal([]byte(attributes[AttrPause]), &order); err != nil {
		return order, fmt.Errorf("decode a pause: %w", err)
	}
	order.By, order.Reason = CleanSubmitter(attributes[attrPauseBy]), attributes[attrPauseReason]
	return order, order.Validate()
}
