package notifications

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Subscription is one that notifications need. ID and Topic lack the installation's prefix.
type Subscription struct {
	ID, Topic, Filter string
	// Pushed is set if Pub/Sub pushes it to Sweep. Otherwise Sweep pulls it.
	Pushed bool
	// DeadLetters is set if its messages go to an address, which may never take them.
	DeadLetters bool
}

// Subscriptions lists what infra/notify.tf makes for the entries. Each filter is one fixed
// comparison, since a filter cannot change, and replacing a subscription loses its messages.
func Subscriptions(entries []config.Notify) (all []Subscription) {
	equals := func(attribute, value string) string { return fmt.Sprintf("attributes.%s = %q", attribute, value) }
	for _, entry := range entries {
		all = append(all, Subscription{
			ID: gcp.NotifySubscription(entry.Name), Topic: gcp.Notify, Filter: equals(topics.AttrNotify, entry.Name),
			Pushed: true, DeadLetters: true,
		})
		if entry.Digest > 0 {
			all = append(all, Subscription{
				ID: gcp.DigestSubscription(entry.Name), Topic: gcp.Notify, Filter: equals(topics.AttrDigest, entry.Name),
			})
		}
	}
	for _, state := range []api.State{api.Succeeded, api.Failed, api.Cancelled, api.Rejected} {
		asks := func(entry config.Notify) bool { return slices.Contains(entry.On, strings.ToLower(string(state))) }
		if slices.ContainsFunc(entries, asks) {
			all = append(all, Subscription{
				ID:     gcp.EndedSubscription(string(state)),
				Topic:  gcp.Completions,
				Filter: equals("state", string(state)),
				Pushed: true,
			})
		}
	}
	return all
}
