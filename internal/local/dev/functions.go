package dev

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/localpubsub"
	"github.com/chutejobs/chute/internal/spec/rule"
)

const (
	ackDeadline = 10 * time.Minute
	markEvery   = time.Minute
)

// startFunctions serves each function, and pushes its topic to it.
func (in *Installation) startFunctions(ctx context.Context) error {
	clients, err := gcp.Connect(ctx, in.Settings)
	if err != nil {
		return err
	}
	in.onClose(clients.Close)
	in.App = in.newApp(clients, in.config)
	in.current.Store(in.App)
	_, err = clients.PubSub.SubscriptionAdminClient.CreateSubscription(ctx, &pubsubpb.Subscription{
		Name: in.Settings.SubscriptionName(gcp.DeadLetters), Topic: in.Settings.TopicName(gcp.DeadLetters),
	})
	if err != nil {
		return fmt.Errorf("subscribe to the dead letters: %w", err)
	}

	url := in.opts.FunctionsURL
	if url == "" {
		if url, err = in.serveFunctions(ctx); err != nil {
			return err
		}
	}
	in.functionsURL = url
	if err := in.startNotifications(ctx, in.App); err != nil {
		return err
	}
	for _, f := range functions.All() {
		if err := in.push(f.Topic, f.Name); err != nil {
			return err
		}
	}
	return in.pushQueueTopics(ctx, clients, in.config)
}

func (in *Installation) serveFunctions(ctx context.Context) (string, error) {
	routes := http.NewServeMux()
	for _, f := range functions.All() {
		routes.HandleFunc("/"+f.Name, func(w http.ResponseWriter, r *http.Request) { f.Handler(in.current.Load())(w, r) })
	}
	url, withdraw, err := serveOnFramework(ctx, routes)
	if err != nil {
		return "", err
	}
	// Closing Pub/Sub first cancels the calls in progress, which withdraw then waits for.
	in.onClose(func() error { defer withdraw(); return in.PubSub.Close() })
	return url, nil
}

// catchUp makes up for the messages that ended with the last process.
func (in *Installation) catchUp(ctx context.Context) error {
	if in.opts.FunctionsURL != "" {
		return nil
	}
	if err := in.App.Store.ShareConfig(ctx, in.config, Inbox); err != nil {
		return err
	}
	for _, bucket := range rule.Watched(in.config, Inbox) {
		if err := in.Storage.Rescan(ctx, bucket); err != nil {
			return err
		}
	}
	return nil
}

// startScheduler stands in for Cloud Scheduler. Its first sweep takes every unfinished
// job as due, since that job's last notification may be lost.
func (in *Installation) startScheduler(context.Context) error {
	if in.opts.FunctionsURL != "" {
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	var timers sync.WaitGroup
	in.onClose(func() error { stop(); timers.Wait(); return in.markUploads(ctx) })
	lookAhead := 365 * 24 * time.Hour
	timers.Go(func() {
		in.every(ctx, cmp.Or(in.opts.SweepEvery, time.Second), func(ctx context.Context) error {
			err := in.current.Load().Sweep(ctx, app.Now().Add(lookAhead))
			if err == nil {
				lookAhead = 0
			}
			return err
		})
	})
	timers.Go(func() { in.every(ctx, markEvery, in.markUploads) })
	return nil
}

// markUploads stops at an upload's dead letter. That does not outlive the process, so the next start must announce the upload.
func (in *Installation) markUploads(context.Context) error {
	if now := time.Now(); in.PubSub.Backlog(in.Settings.TopicID(gcp.Uploads)) == 0 && !in.hasDeadUpload.Load() {
		return in.uploads.advance(now)
	}
	return nil
}

func (in *Installation) every(ctx context.Context, period time.Duration, work func(context.Context) error) {
	for ticks := time.Tick(period); ; {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			in.opts.Log.ErrorContext(ctx, "scheduled work failed, and will be tried again", "error", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// push subscribes a function to a topic.
func (in *Installation) push(topic, function string) error {
	return in.PubSub.Push(localpubsub.PushSubscription{
		Name: in.Settings.TopicID(topic), Topic: in.Settings.TopicID(topic), URL: in.functionsURL + "/" + function,
		DeadLetterTopic: in.Settings.TopicID(gcp.DeadLetters), MaxAttempts: cmp.Or(in.opts.Deliveries, 20),
		MaxBackoff: 10 * time.Second, AckDeadline: ackDeadline,
	})
}
