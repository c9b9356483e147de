package localpubsub

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/cenkalti/backoff/v5"
)

// ackStatuses are the final statuses that acknowledge a push. So does the interim 102.
var ackStatuses = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}

// relay delivers one push subscription. Each message has a goroutine until it
// is acknowledged, and holds one of the slots only while it is being pushed.
type relay struct {
	server    *Server
	sub       PushSubscription
	transport *http.Transport
	slots     chan struct{}
	// backlog counts the messages that are not acknowledged yet.
	backlog atomic.Int64
	// enqueue starts deliveries. It must not be called once stop has been.
	enqueue func([]*pubsubpb.PubsubMessage)
	// stop cancels the deliveries and waits for them.
	stop func()
}

func newRelay(server *Server, sub PushSubscription) *relay {
	r := &relay{
		server:    server,
		sub:       sub,
		transport: &http.Transport{MaxIdleConnsPerHost: sub.Concurrency},
		slots:     make(chan struct{}, sub.Concurrency),
	}
	ctx, cancel := context.WithCancel(context.Background())
	var deliveries sync.WaitGroup
	r.enqueue = func(messages []*pubsubpb.PubsubMessage) {
		for _, m := range messages {
			r.backlog.Add(1)
			deliveries.Go(func() {
				// A message that a stop cut short was never handled, so it still counts.
				if r.deliver(ctx, m); ctx.Err() == nil {
					r.backlog.Add(-1)
				}
			})
		}
	}
	r.stop = func() {
		cancel()
		deliveries.Wait()
		r.transport.CloseIdleConnections()
	}
	return r
}

func (r *relay) deliver(ctx context.Context, m *pubsubpb.PubsubMessage) {
	waits := backoff.ExponentialBackOff{InitialInterval: r.sub.MinBackoff, MaxInterval: r.sub.MaxBackoff, Multiplier: 2}
	for attempt := 1; ; attempt++ {
		err := r.push(ctx, m, attempt)
		if err == nil || ctx.Err() != nil {
			return
		}
		log := r.server.logger.With("subscription", r.sub.Name, "messageId", m.GetMessageId(), "attempt", attempt)
		log.WarnContext(ctx, "push failed", "error", err)
		if r.sub.DeadLetterTopic != "" && attempt >= r.sub.MaxAttempts {
			if err = r.deadLetter(ctx, m, attempt); err == nil {
				log.ErrorContext(ctx, "message moved to the dead-letter topic", "topic", r.sub.DeadLetterTopic)
				return
			}
			log.ErrorContext(ctx, "dead-lettering failed, so pushes go on", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(waits.NextBackOff()):
		}
	}
}

// push returns nil if the endpoint acknowledged m.
func (r *relay) push(ctx context.Context, m *pubsubpb.PubsubMessage, attempt int) error {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	body, err := json.Marshal(r.body(m, attempt))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, r.sub.AckDeadline)
	defer cancel()
	var processing atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(code int, _ textproto.MIMEHeader) error {
		if code == http.StatusProcessing {
			processing.Store(true)
		}
		return nil
	}})
	if err := r.post(ctx, body); !processing.Load() {
		return err
	}
	return nil
}

func (r *relay) post(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.sub.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := r.transport.RoundTrip(req) // Pub/Sub follows no redirects.
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10)) // Only the status decides.
	if !slices.Contains(ackStatuses, resp.StatusCode) {
		return fmt.Errorf("the endpoint answered %s: %s", resp.Status, bytes.TrimSpace(reply))
	}
	return nil
}

type pushBody struct {
	Message         pushMessage `json:"message"`
	Subscription    string      `json:"subscription"`
	DeliveryAttempt int         `json:"deliveryAttempt,omitempty"`
}

// pushMessage spells the id and the time in two ways, as Pub/Sub does.
type pushMessage struct {
	Attributes       map[string]string `json:"attributes,omitempty"`
	Data             []byte            `json:"data,omitempty"`
	OrderingKey      string            `json:"orderingKey,omitempty"`
	ID               string            `json:"messageId"`
	SnakeID          string            `json:"message_id"`
	PublishTime      time.Time         `json:"publishTime"`
	SnakePublishTime time.Time         `json:"publish_time"`
}

func (r *relay) body(m *pubsubpb.PubsubMessage, attempt int) pushBody {
	body := pushBody{
		Subscription: r.server.subscriptionName(r.sub.Name),
		Message: pushMessage{
			Attributes:       m.GetAttributes(),
			Data:             m.GetData(),
			OrderingKey:      m.GetOrderingKey(),
			ID:               m.GetMessageId(),
			SnakeID:          m.GetMessageId(),
			PublishTime:      m.GetPublishTime().AsTime(),
			SnakePublishTime: m.GetPublishTime().AsTime(),
		},
	}
	if r.sub.DeadLetterTopic != "" { // Pub/Sub counts attempts only then.
		body.DeliveryAttempt = attempt
	}
	return body
}

func (r *relay) deadLetter(ctx context.Context, m *pubsubpb.PubsubMessage, attempts int) error {
	attributes := map[string]string{}
	maps.Copy(attributes, m.GetAttributes())
	attributes["CloudPubSubDeadLetterSourceDeliveryCount"] = strconv.Itoa(attempts)
	attributes["CloudPubSubDeadLetterSourceSubscription"] = r.sub.Name
	attributes["CloudPubSubDeadLetterSourceSubscriptionProject"] = r.server.project
	published := m.GetPublishTime().AsTime()
	attributes["CloudPubSubDeadLetterSourceTopicPublishTime"] = published.Format("2006-01-02T15:04:05.999-07:00")
	_, err := r.server.accept(ctx, &pubsubpb.PublishRequest{
		Topic:    r.server.topicName(r.sub.DeadLetterTopic),
		Messages: []*pubsubpb.PubsubMessage{{Data: m.GetData(), Attributes: attributes}},
	})
	return err
}
