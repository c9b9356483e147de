package localpubsub

import (
	"regexp"
	"slices"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
)

// pushFilterForm is the part of Pub/Sub's filter language that pushes implement. pstest keeps its parser to itself.
var pushFilterForm = regexp.MustCompile(`^attributes\.(\w+) = "([^"\\]*)"$`)

// passing returns the messages that the subscription's filter lets through.
func (p PushSubscription) passing(messages []*pubsubpb.PubsubMessage) []*pubsubpb.PubsubMessage {
	if p.Filter == "" {
		return messages
	}
	parts := pushFilterForm.FindStringSubmatch(p.Filter)
	return slices.DeleteFunc(slices.Clone(messages), func(m *pubsubpb.PubsubMessage) bool {
		value, ok := m.GetAttributes()[parts[1]]
		return !ok || value != parts[2]
	})
}
