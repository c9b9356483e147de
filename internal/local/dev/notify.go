package dev

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/localpubsub"
)

// startNotifications does for an app what infra/notify.tf does for a deployment. It keeps the subscriptions that exist.
func (in *Installation) startNotifications(ctx context.Context, a *app.App) error {
	a.Notifier.SecretFile = func(name string) string { return filepath.Join(in.path("secrets"), name) }
	for _, sub := range notifications.Subscriptions(a.Notifier.Entries) {
		request := &pubsubpb.GetSubscriptionRequest{Subscription: in.Settings.SubscriptionName(sub.ID)}
		_, err := a.Clients.PubSub.SubscriptionAdminClient.GetSubscription(ctx, request)
		if status.Code(err) == codes.NotFound {
			err = in.subscribe(ctx, a.Clients, sub)
		}
		if err != nil {
			return fmt.Errorf("subscribe for notifications: %w", err)
		}
	}
	return nil
}

func (in *Installation) subscribe(ctx context.Context, clients *gcp.Clients, sub notifications.Subscription) error {
	if !sub.Pushed {
		_, err := clients.PubSub.SubscriptionAdminClient.CreateSubscription(ctx, &pubsubpb.Subscription{
			Name: in.Settings.SubscriptionName(sub.ID), Topic: in.Settings.TopicName(sub.Topic), Filter: sub.Filter,
			AckDeadlineSeconds: 60,
		})
		return err
	}
	push := localpubsub.PushSubscription{
		Name: in.Settings.TopicID(sub.ID), Topic: in.Settings.TopicID(sub.Topic), Filter: sub.Filter,
		URL: in.functionsURL + "/Sweep", MaxBackoff: 10 * time.Second, AckDeadline: time.Minute,
	}
	if sub.DeadLetters {
		// Pub/Sub slows down when pushes are refused. The stand-in does not, and would spend a burst's tries in seconds.
		push.Concurrency = notifications.MaxCalls
		push.DeadLetterTopic, push.MaxAttempts = in.Settings.TopicID(gcp.DeadLetters), cmp.Or(in.opts.Deliveries, 20)
	}
	return in.PubSub.Push(push)
}
