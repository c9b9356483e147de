package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/ops/replay"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// peekTime is how long Pub/Sub gets to offer a dead letter.
const peekTime = 2 * time.Second

func (d *Doctor) topics(ctx context.Context) []Finding {
	settings := d.Chute.Cloud.Settings
	return each(ctx, callTimeout, gcp.Topics(), func(ctx context.Context, topic string) Finding {
		_, err := d.Chute.Cloud.PubSub.TopicAdminClient.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: settings.TopicName(topic)})
		return newFinding("topic "+settings.TopicID(topic), err,
			"Check --project and --installation. If they are right, run `make deploy`.")
	})
}

// subscriptions also returns the functions that a message can reach.
func (d *Doctor) subscriptions(ctx context.Context) (findings []Finding, pushed []functions.Function) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	settings := d.Chute.Cloud.Settings
	for _, f := range append(functions.All(), functions.Function{Topic: gcp.DeadLetters}) {
		request := &pubsubpb.GetSubscriptionRequest{Subscription: settings.SubscriptionName(f.Topic)}
		sub, err := d.Chute.Cloud.PubSub.SubscriptionAdminClient.GetSubscription(ctx, request)
		if err == nil {
			err = CheckSubscription(settings, f.Topic, sub)
		}
		if f.Name != "" && sub.GetTopic() == settings.TopicName(f.Topic) && sub.GetPushConfig().GetPushEndpoint() != "" {
			pushed = append(pushed, f)
		}
		findings = append(findings, newFinding("subscription "+settings.TopicID(f.Topic), err, redeploy))
	}
	return findings, pushed
}

// CheckSubscription says how the installation's subscription to a topic could lose or repeat work.
func CheckSubscription(settings gcp.Settings, topic string, sub *pubsubpb.Subscription) error {
	check := newSubscriptionCheck(settings, topic, sub)
	check.need(sub.GetFilter() == "", "its filter drops messages")
	if topic != gcp.DeadLetters {
		check.needPush()
		deadline := time.Duration(sub.GetAckDeadlineSeconds()) * time.Second
		check.need(deadline > watch.DefaultTiming().Window, fmt.Sprintf("its ack deadline of %s cuts calls short", deadline))
		check.needDeadLetters()
	}
	return check.err()
}

func (d *Doctor) deadLetters(ctx context.Context) Finding {
	const subject = "dead letters"
	box := replay.Open(d.Chute.Cloud)
	defer func() { _ = box.Close(ctx) }() // They also return at their ack deadline.
	for _, err := range box.Letters(ctx, peekTime) {
		if err != nil {
			return newFinding(subject, err, redeploy)
		}
		return newFinding(subject, errors.New("some are waiting"),
			"`chute replay --dry-run` lists them. Fix any other fault, then run `chute replay`.")
	}
	return Finding{Subject: subject}
}

func (d *Doctor) notifications(ctx context.Context) []Finding {
	return each(ctx, callTimeout, rule.Watched(d.live.Config, d.live.Inbox), func(ctx context.Context, bucket string) Finding {
		found, err := d.Chute.Cloud.Storage.Bucket(bucket).Notifications(ctx)
		if err == nil {
			err = CheckNotifications(d.Chute.Cloud.Settings, slices.Collect(maps.Values(found)))
		}
		return newFinding("notification of gs://"+bucket, err,
			redeploy+" Then `chute backfill` starts the rules' jobs for what was missed.")
	})
}

// CheckNotifications returns nil if one of a bucket's notifications tells the installation of every upload.
func CheckNotifications(settings gcp.Settings, notifications []*storage.Notification) error {
	err := errors.New("the bucket announces nothing to " + settings.TopicID(gcp.Uploads))
	for _, n := range notifications {
		switch {
		case n.TopicProjectID != settings.Project || n.TopicID != settings.TopicID(gcp.Uploads):
		case len(n.EventTypes) > 0 && !slices.Contains(n.EventTypes, storage.ObjectFinalizeEvent):
			err = errors.New("it leaves out OBJECT_FINALIZE")
		case n.PayloadFormat != storage.JSONPayload:
			err = errors.New("its payload format is not JSON_API_V1")
		case n.ObjectNamePrefix != "":
			err = fmt.Errorf("it covers only names that start with %q", n.ObjectNamePrefix)
		default:
			return nil
		}
	}
	return err
}
