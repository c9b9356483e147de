package localpubsub

import (
	"context"
	"regexp"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Pub/Sub's limits.
const (
	maxRequestBytes        = 10_000_000
	maxRequestMessages     = 1000
	maxAttributes          = 100
	maxAttributeKeyBytes   = 256
	maxAttributeValueBytes = 1024
	maxOrderingKeyBytes    = 1024
	maxFilterBytes         = 256
)

var resourceName = regexp.MustCompile(`^projects/[^/]+/(topics|subscriptions)/([A-Za-z][\w.~+%-]{2,254})$`)

// publisher is pstest's Publisher service, made as strict as Pub/Sub's.
type publisher struct {
	pubsubpb.PublisherServer
	server *Server
}

func (p publisher) CreateTopic(ctx context.Context, topic *pubsubpb.Topic) (*pubsubpb.Topic, error) {
	if err := checkName("topics", topic.GetName()); err != nil {
		return nil, err
	}
	if topic.GetSchemaSettings() != nil || topic.GetIngestionDataSourceSettings() != nil ||
		len(topic.GetMessageTransforms()) > 0 {
		return nil, unimplemented("schemas, ingestion or transforms")
	}
	return p.PublisherServer.CreateTopic(ctx, topic)
}

func (publisher) UpdateTopic(context.Context, *pubsubpb.UpdateTopicRequest) (*pubsubpb.Topic, error) {
	return nil, unimplemented("changes to a topic")
}

func (p publisher) Publish(ctx context.Context, req *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	if n := len(req.GetMessages()); n == 0 || n > maxRequestMessages {
		return nil, invalid("the request has %d messages; it needs 1 to %d", n, maxRequestMessages)
	}
	if size := proto.Size(req); size > maxRequestBytes {
		return nil, invalid("the request has %d bytes; the limit is %d", size, maxRequestBytes)
	}
	for _, m := range req.GetMessages() {
		if err := checkMessage(m); err != nil {
			return nil, err
		}
	}
	return p.server.accept(ctx, req)
}

// subscriber is pstest's Subscriber service, less what pstest only pretends to do.
type subscriber struct {
	pubsubpb.SubscriberServer
	server *Server
}

func (s subscriber) CreateSubscription(ctx context.Context, sub *pubsubpb.Subscription) (*pubsubpb.Subscription, error) {
	if err := checkName("subscriptions", sub.GetName()); err != nil {
		return nil, err
	}
	if sub.GetAckDeadlineSeconds() == 0 {
		sub.AckDeadlineSeconds = 10
	}
	switch {
	case sub.GetAckDeadlineSeconds() < 10 || sub.GetAckDeadlineSeconds() > 600:
		return nil, invalid("the ack deadline is %d seconds; it must be 10 to 600", sub.GetAckDeadlineSeconds())
	case len(sub.GetFilter()) > maxFilterBytes:
		return nil, invalid("the filter has %d bytes; the limit is %d", len(sub.GetFilter()), maxFilterBytes)
	case sub.GetPushConfig().GetPushEndpoint() != "", sub.GetBigqueryConfig() != nil, sub.GetCloudStorageConfig() != nil:
		return nil, unimplemented("a client's push or export subscriptions")
	case sub.GetRetryPolicy() != nil, sub.GetDeadLetterPolicy() != nil, len(sub.GetMessageTransforms()) > 0:
		return nil, unimplemented("retry policies, dead letters or transforms on pull subscriptions")
	}
	created, err := s.SubscriberServer.CreateSubscription(ctx, sub)
	if err != nil {
		return nil, err
	}
	return created, extendRetention(&s.server.fake.GServer, sub.GetName())
}

func (subscriber) UpdateSubscription(context.Context, *pubsubpb.UpdateSubscriptionRequest) (*pubsubpb.Subscription, error) {
	return nil, unimplemented("changes to a subscription")
}

func (subscriber) Seek(context.Context, *pubsubpb.SeekRequest) (*pubsubpb.SeekResponse, error) {
	return nil, unimplemented("Seek")
}

func checkName(collection, name string) error {
	parts := resourceName.FindStringSubmatch(name)
	if parts == nil || parts[1] != collection || strings.HasPrefix(parts[2], "goog") {
		return invalid(
			`%q is not projects/PROJECT/%s/ID, where ID has 3 to 255 characters and starts with a letter, but not with "goog"`,
			name, collection,
		)
	}
	return nil
}

func checkMessage(m *pubsubpb.PubsubMessage) error {
	switch attributes := len(m.GetAttributes()); {
	case attributes == 0 && len(m.GetData()) == 0:
		return invalid("a message needs data or an attribute")
	case attributes > maxAttributes:
		return invalid("the message has %d attributes; the limit is %d", attributes, maxAttributes)
	case len(m.GetOrderingKey()) > maxOrderingKeyBytes:
		return invalid("the ordering key has %d bytes; the limit is %d", len(m.GetOrderingKey()), maxOrderingKeyBytes)
	}
	for key, value := range m.GetAttributes() {
		switch {
		case key == "" || len(key) > maxAttributeKeyBytes:
			return invalid("an attribute key has %d bytes; it needs 1 to %d", len(key), maxAttributeKeyBytes)
		// Google's clients carry trace context in "googclient_" attributes.
		case strings.HasPrefix(key, "goog") && !strings.HasPrefix(key, "googclient_"):
			return invalid(`attribute %q starts with the reserved "goog"`, key)
		case len(value) > maxAttributeValueBytes:
			return invalid("attribute %q has %d bytes; the limit is %d", key, len(value), maxAttributeValueBytes)
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func unimplemented(what string) error {
	return status.Errorf(codes.Unimplemented, "local Pub/Sub does not implement %s", what)
}
