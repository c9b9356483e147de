package doctor

import (
	"errors"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/internal/gcp"
)

// subscriptionCheck collects the faults of one subscription. Locally nothing expires, and nothing is authenticated.
type subscriptionCheck struct {
	settings gcp.Settings
	sub      *pubsubpb.Subscription
	faults   []string
}

// newSubscriptionCheck starts with what every subscription needs.
func newSubscriptionCheck(settings gcp.Settings, topic string, sub *pubsubpb.Subscription) *subscriptionCheck {
	c := &subscriptionCheck{settings: settings, sub: sub}
	c.need(sub.GetTopic() == settings.TopicName(topic) && !sub.GetDetached(), "it is not attached to its topic")
	// Without a policy, a subscription expires after 31 idle days.
	expiry := sub.GetExpirationPolicy()
	c.need(settings.IsLocal() || expiry != nil && expiry.GetTtl().AsDuration() == 0, "it expires when idle")
	return c
}

func (c *subscriptionCheck) need(isMet bool, fault string) {
	if !isMet {
		c.faults = append(c.faults, fault)
	}
}

func (c *subscriptionCheck) needPush() {
	push := c.sub.GetPushConfig()
	c.need(push.GetPushEndpoint() != "", "it pushes to no function")
	c.need(c.settings.IsLocal() || push.GetOidcToken() != nil, "its pushes are not authenticated")
	c.need(push.GetNoWrapper() == nil, "its pushes are unwrapped")
	c.need(c.sub.GetRetryPolicy() != nil, "it retries without a pause")
}

func (c *subscriptionCheck) needDeadLetters() {
	c.need(c.sub.GetDeadLetterPolicy().GetDeadLetterTopic() == c.settings.TopicName(gcp.DeadLetters), "it keeps no dead letters")
}

func (c *subscriptionCheck) err() error {
	if len(c.faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(c.faults, "; "))
}
