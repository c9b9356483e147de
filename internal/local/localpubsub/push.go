package localpubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
)

// PushSubscription describes a subscription that POSTs each message to a URL.
// Name and the topics are short ids. Durations may be shorter than Pub/Sub allows.
type PushSubscription struct {
	Name, Topic, URL string
	// Filter is empty, or has the form attributes.KEY = "VALUE".
	Filter string
	// DeadLetterTopic receives a message after MaxAttempts (default 5) failed
	// pushes. Without one, a message is pushed until it is acknowledged.
	DeadLetterTopic string
	MaxAttempts     int
	// The wait between attempts doubles from MinBackoff (default 100ms) to
	// MaxBackoff (default 1m).
	MinBackoff, MaxBackoff time.Duration
	// AckDeadline (default 10s) is how long one push may take.
	AckDeadline time.Duration
	// Concurrency (default 16) bounds the pushes in progress.
	Concurrency int
}

// Push starts a push subscription. It gets the messages published from now on.
func (s *Server) Push(sub PushSubscription) error {
	if err := s.addRelay(sub.withDefaults()); err != nil {
		return fmt.Errorf("push subscription %s: %w", sub.Name, err)
	}
	return nil
}

// Backlog returns how many messages a push subscription has yet to get acknowledged.
func (s *Server) Backlog(subscription string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.relays {
		if r.sub.Name == subscription {
			return int(r.backlog.Load())
		}
	}
	return 0
}

func (s *Server) addRelay(sub PushSubscription) error {
	if err := s.checkPush(sub); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the server has stopped")
	}
	if slices.ContainsFunc(s.relays, func(r *relay) bool { return r.sub.Name == sub.Name }) {
		return errors.New("the name is taken")
	}
	s.relays = append(s.relays, newRelay(s, sub))
	return nil
}

func (p PushSubscription) withDefaults() PushSubscription {
	p.MaxAttempts = cmp.Or(p.MaxAttempts, 5)
	p.MinBackoff = cmp.Or(p.MinBackoff, 100*time.Millisecond)
	p.MaxBackoff = cmp.Or(p.MaxBackoff, time.Minute)
	p.AckDeadline = cmp.Or(p.AckDeadline, 10*time.Second)
	p.Concurrency = cmp.Or(p.Concurrency, 16)
	return p
}

func (s *Server) checkPush(sub PushSubscription) error {
	if endpoint, err := url.Parse(sub.URL); err != nil || endpoint.Scheme != "http" || endpoint.Host == "" {
		return fmt.Errorf("%q is not an http URL", sub.URL)
	}
	if sub.Filter != "" && !pushFilterForm.MatchString(sub.Filter) {
		return unimplemented("filters on pushes, other than one comparison")
	}
	if sub.MaxAttempts < 0 || sub.Concurrency < 0 || sub.AckDeadline < 0 || sub.MinBackoff < 0 ||
		sub.MaxBackoff < sub.MinBackoff {
		return errors.New("counts and durations must be positive, and MaxBackoff at least MinBackoff")
	}
	for _, topic := range []string{sub.Topic, cmp.Or(sub.DeadLetterTopic, sub.Topic)} {
		request := &pubsubpb.GetTopicRequest{Topic: s.topicName(topic)}
		if _, err := s.fake.GServer.GetTopic(context.Background(), request); err != nil {
			return err
		}
	}
	return checkName("subscriptions", s.subscriptionName(sub.Name))
}

func (s *Server) subscriptionName(id string) string {
	return "projects/" + s.project + "/subscriptions/" + id
}
