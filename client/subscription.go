package client

import (
	"context"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// Subscription delivers completion events.
type Subscription struct {
	client *Client
	remote *remote.Subscription
}

// Subscribe returns the subscription of a subscriber that the deployment's Terraform variable `subscribers` names.
// Pub/Sub keeps its events while no program receives them. On `chute dev` it is created on first use.
//
// With the empty name the subscription is temporary, like that of `chute events`: it has the events from now until
// it is closed.
func (c *Client) Subscribe(ctx context.Context, subscriber string) (*Subscription, error) {
	return call(ctx, c, func(ctx context.Context) (*Subscription, error) {
		subscription, err := c.remote.Subscribe(ctx, subscriber)
		if err != nil {
			return nil, err
		}
		return &Subscription{client: c, remote: subscription}, nil
	})
}

// Receive calls handle with one event at a time. It returns nil when ctx ends, after waiting up to a second for handle.
//
// An event is delivered again if handle returns an error, and sometimes even if it does not. To act only once,
// store the event's ID with its effect.
func (s *Subscription) Receive(ctx context.Context, handle func(context.Context, api.Event) error) error {
	warn := func(err error) {
		s.client.log.WarnContext(ctx, "skipped a message that is not a completion", "error", err)
	}
	return discover.WhileDevRuns(ctx, s.client.remote.Cloud.Settings, func(ctx context.Context) error {
		return s.remote.Receive(ctx, handle, warn)
	})
}

// Close deletes a temporary subscription, and leaves a named one as it is. Call it before closing the client.
func (s *Subscription) Close() error { return s.remote.Close() }
