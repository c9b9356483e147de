package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/infra"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/local/jsonl"
	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/internal/local/locallogging"
	"github.com/chutejobs/chute/internal/local/localpubsub"
	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

func (in *Installation) startPubSub(context.Context) error {
	journal, err := jsonl.Open(in.path("events.jsonl"))
	if err != nil {
		return err
	}
	in.onClose(journal.Close)
	opts := localpubsub.Options{Port: in.lastPorts.PubSub, Project: Project, Logger: in.opts.Log}
	for _, topic := range gcp.Topics() {
		opts.Topics = append(opts.Topics, in.Settings.TopicID(topic))
	}
	// It is made without entries too, since a changed configuration may bring some.
	opts.Topics = append(opts.Topics, in.Settings.TopicID(gcp.Notify))
	completions, deadLetters := in.Settings.TopicID(gcp.Completions), in.Settings.TopicID(gcp.DeadLetters)
	opts.OnPublish = func(topic string, m localpubsub.Message) error {
		if topic == deadLetters && m.Attributes[topics.AttrDeadLetterSource] == in.Settings.TopicID(gcp.Uploads) {
			in.hasDeadUpload.Store(true)
		}
		if topic != completions {
			return nil
		}
		event, err := topics.ReadEvent(m.Data, m.Attributes)
		if err != nil {
			in.opts.Log.Warn("events.jsonl leaves out a message that is not a completion", "error", err)
			return nil
		}
		return appendEvent(journal, event)
	}
	if in.PubSub, err = localpubsub.Start(opts); err != nil {
		return err
	}
	in.onClose(in.PubSub.Close)
	in.Settings.Emulators.PubSub = in.PubSub.Addr()
	return nil
}

// appendEvent returns once the event is on disk. After an error the event stays in the job's outbox, and is published again.
func appendEvent(journal *jsonl.File, event api.Event) error {
	encoder := json.NewEncoder(journal)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(event); err != nil {
		return err
	}
	return journal.Sync()
}

func (in *Installation) startStorage(context.Context) (err error) {
	if in.uploads, err = readUploadMark(in.path("uploads-handled")); err != nil {
		return err
	}
	topic := in.Settings.TopicID(gcp.Uploads)
	in.Storage, err = localstorage.Start(localstorage.Options{
		Port:    in.lastPorts.Storage,
		Topics:  in.notificationTopics(in.config),
		Dir:     in.path("buckets"),
		Buckets: buckets(in.config),
		OnFinalize: func(n localstorage.Notification) {
			bucket, object := n.Attributes["bucketId"], n.Attributes["objectId"]
			isReport := bucket == Work && strings.HasPrefix(object, protocol.PackReports)
			if (isReport || slices.Contains(rule.Watched(in.Config(), Inbox), bucket)) && !in.uploads.covers(n) {
				// This fails only while closing, and the next start announces the object again.
				_ = in.PubSub.Publish(context.Background(), topic, n.Data, n.Attributes)
			}
		},
	})
	if err != nil {
		return err
	}
	in.onClose(in.Storage.Close)
	in.Settings.Emulators.Storage = "http://" + in.Storage.Addr()
	return nil
}

func buckets(cfg *config.Config) []string { return append(rule.Buckets(cfg, Inbox), Results, Work) }

// notificationTopics has the topic of each bucket whose uploads are announced.
func (in *Installation) notificationTopics(cfg *config.Config) map[string]string {
	topics := map[string]string{}
	for _, bucket := range append(rule.Watched(cfg, Inbox), Work) {
		topics[bucket] = in.Settings.TopicName(gcp.Uploads)
	}
	return topics
}

func (in *Installation) startFirestore(context.Context) (err error) {
	in.Settings.Emulators.Firestore = in.opts.FirestoreEmulator
	if in.opts.FirestoreEmulator != "" {
		return nil
	}
	in.Firestore, err = localfirestore.Start(in.lastPorts.Firestore, in.path("firestore.db"), infra.FirestoreIndexes)
	if err != nil {
		return err
	}
	in.onClose(in.Firestore.Close)
	in.Settings.Emulators.Firestore = in.Firestore.Addr()
	return nil
}

func (in *Installation) startBatch(ctx context.Context) error {
	logging, err := locallogging.Start(in.lastPorts.Logging, in.path("logs"))
	if err != nil {
		return err
	}
	in.onClose(logging.Close)
	objects, err := in.Storage.Client(ctx)
	if err != nil {
		return fmt.Errorf("connect the local Batch to its storage: %w", err)
	}
	in.onClose(objects.Close)
	in.Batch, err = localbatch.Start(localbatch.Options{
		Port: in.lastPorts.Batch,
		Dir:  in.path("batch"), SecretsDir: in.path("secrets"), Runner: in.opts.Runner, MaxTasks: int64(in.opts.MaxTasks),
		Storage: objects, StorageURL: in.Settings.Emulators.Storage, TaskLog: logging.Writer, Log: in.opts.Log,
		Notify: func(ctx context.Context, topic string, attributes map[string]string) error {
			return in.PubSub.Publish(ctx, path.Base(topic), nil, attributes)
		},
	})
	if err != nil {
		return err
	}
	in.onClose(in.Batch.Close)
	in.Settings.Emulators.Batch, in.Settings.Emulators.Logging = in.Batch.Addr(), logging.Addr()
	return nil
}
