// Package localpubsub stands in for Pub/Sub. Google's pstest serves topics and
// pull subscriptions; this package adds Pub/Sub's limits and push delivery.
//
// Messages do not outlive the process, and a pull subscription keeps an
// unacknowledged one for seven days. Settings that pstest would accept and
// ignore answer Unimplemented.
package localpubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/chutejobs/chute/internal/local/loopback"
)

// Options configures a Server. Topics are named by their short ids.
type Options struct {
	// Port is used if it is free. Otherwise, or if it is zero, any free one is.
	Port    int
	Project string
	Topics  []string
	// OnPublish, if set, sees each message for a topic of Project before any
	// subscriber does. Its error fails the publish. Calls may be concurrent.
	OnPublish func(topic string, m Message) error
	// Logger hears of failed pushes. It may be nil.
	Logger *slog.Logger
}

// Message is what a publisher sent.
type Message struct {
	Data       []byte
	Attributes map[string]string
}

// Server is a running Pub/Sub stand-in.
type Server struct {
	project   string
	onPublish func(topic string, m Message) error
	logger    *slog.Logger
	fake      *pstest.Server
	grpc      *loopback.GRPCServer

	mu     sync.Mutex
	relays []*relay
	closed bool
	counts Counts
	// duplicates is the share of messages that are pushed twice.
	duplicates float64
}

// Start creates the topics and serves them on a free loopback port.
func Start(opts Options) (*Server, error) {
	if opts.Project == "" {
		return nil, errors.New("local Pub/Sub needs a project")
	}
	fake, err := newFake()
	if err != nil {
		return nil, fmt.Errorf("start local Pub/Sub: %w", err)
	}
	s := &Server{
		project:   opts.Project,
		onPublish: opts.OnPublish,
		logger:    cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		fake:      fake,
	}
	topics := publisher{&fake.GServer, s}
	for _, topic := range opts.Topics {
		if _, err := topics.CreateTopic(context.Background(), &pubsubpb.Topic{Name: s.topicName(topic)}); err != nil {
			return nil, fmt.Errorf("create topic %s: %w", topic, err)
		}
	}
	s.grpc, err = loopback.ServeGRPC(opts.Port, func(g *grpc.Server) {
		pubsubpb.RegisterPublisherServer(g, topics)
		pubsubpb.RegisterSubscriberServer(g, subscriber{&fake.GServer, s})
	}, grpc.MaxRecvMsgSize(2*maxRequestBytes)) // Past the limit, so that the refusal is Pub/Sub's.
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Addr returns the server's host:port, the value for PUBSUB_EMULATOR_HOST.
func (s *Server) Addr() string { return s.grpc.Addr() }

// SetUnavailable starts or ends an outage of the API. Pushes go on.
func (s *Server) SetUnavailable(unavailable bool) { s.grpc.SetUnavailable(unavailable) }

// SetDuplicates has this share of the messages pushed twice, as Pub/Sub may.
func (s *Server) SetDuplicates(share float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.duplicates = share
}

// Counts is the traffic since Start.
type Counts struct{ Messages, Bytes, Pushes int64 }

// Counts counts a push once, however often it is tried.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

// Close stops the server and cancels pushes. Undelivered messages are dropped.
func (s *Server) Close() error {
	s.mu.Lock()
	relays, wasClosed := s.relays, s.closed
	s.closed = true
	s.mu.Unlock()
	if wasClosed {
		return nil
	}
	for _, r := range relays {
		r.stop()
	}
	s.grpc.Close()
	return s.fake.Close()
}

// Publish publishes one message, as a client would.
func (s *Server) Publish(ctx context.Context, topic string, data []byte, attrs map[string]string) error {
	_, err := publisher{&s.fake.GServer, s}.Publish(ctx, &pubsubpb.PublishRequest{
		Topic:    s.topicName(topic),
		Messages: []*pubsubpb.PubsubMessage{{Data: slices.Clone(data), Attributes: maps.Clone(attrs)}},
	})
	if err != nil {
		return fmt.Errorf("publish to %s: %w", topic, err)
	}
	return nil
}

// accept hands messages to OnPublish and then to every subscription.
func (s *Server) accept(ctx context.Context, req *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	if _, err := s.fake.GServer.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: req.GetTopic()}); err != nil {
		return nil, err
	}
	if topic, ours := strings.CutPrefix(req.GetTopic(), s.topicName("")); ours && s.onPublish != nil {
		for _, m := range req.GetMessages() {
			if err := s.onPublish(topic, Message{Data: m.GetData(), Attributes: m.GetAttributes()}); err != nil {
				// Clients would hide most other codes behind a minute of retries.
				return nil, status.Errorf(codes.FailedPrecondition, "record the message: %v", err)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, status.Error(codes.Unavailable, "local Pub/Sub has stopped")
	}
	reply, err := s.fake.GServer.Publish(ctx, req) // Gives each message its id and time.
	if err != nil {
		return nil, err
	}
	pushes := slices.Clone(req.GetMessages())
	for _, m := range req.GetMessages() {
		s.counts.Messages++
		s.counts.Bytes += int64(proto.Size(m))
		if rand.Float64() < s.duplicates {
			pushes = append(pushes, m)
		}
	}
	for _, r := range s.relays {
		if s.topicName(r.sub.Topic) == req.GetTopic() {
			passing := r.sub.passing(pushes)
			s.counts.Pushes += int64(len(passing))
			r.enqueue(passing)
		}
	}
	return reply, nil
}

func (s *Server) topicName(id string) string { return "projects/" + s.project + "/topics/" + id }
