package topics

import (
	"context"
	"encoding/json"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// AttrBackfill marks a message on the uploads topic as a backfill, and names the rule to run.
const AttrBackfill = "backfill"

// Backfill announces objects to one rule, much as Cloud Storage announced their uploads.
func (p *Publisher) Backfill(ctx context.Context, ruleName string, objects []rule.Object) error {
	messages := make([]*pubsubpb.PubsubMessage, len(objects))
	for i, o := range objects {
		data, _ := json.Marshal(o) // Strings and numbers always encode.
		messages[i] = &pubsubpb.PubsubMessage{
			Data:       data,
			Attributes: map[string]string{"eventType": "OBJECT_FINALIZE", AttrBackfill: ruleName},
		}
	}
	return p.publishAll(ctx, gcp.Uploads, messages...)
}
