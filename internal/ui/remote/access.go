package remote

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/policy"
)

// defaultQueueMemory is how long the default queue is taken to stay open, which saves plain jobs a read each.
const defaultQueueMemory = time.Minute

// restrictedAmong returns the queue whose topic reaches these queues, which is empty for the shared topic.
func (c *Client) restrictedAmong(ctx context.Context, queues []string) (string, error) {
	isPlain := !slices.ContainsFunc(queues, func(queue string) bool { return queue != api.DefaultQueue })
	if seen := c.defaultOpenAt.Load(); isPlain && seen != nil && time.Since(*seen) < defaultQueueMemory {
		return "", nil
	}
	cfg, err := c.Store.Access(ctx)
	if err != nil {
		return "", err
	}
	if !cfg.Queues[api.DefaultQueue].Restricted {
		c.defaultOpenAt.Store(new(time.Now()))
	}
	if restricted := cfg.Restricted(queues); len(restricted) > 0 {
		return restricted[0], nil // The installation says why no topic reaches several.
	}
	return "", nil
}

// retryQueues returns the queues that running a job again reaches.
func (c *Client) retryQueues(ctx context.Context, old *job.Record, currentRule bool) ([]string, error) {
	queues := policy.QueuesOf(old)
	if old.Source.Rule == "" || !currentRule && old.State != api.Rejected {
		return queues, nil
	}
	cfg, err := c.Store.Access(ctx)
	if err != nil {
		return nil, err
	}
	for _, rule := range cfg.Rules {
		if rule.Name == old.Source.Rule {
			queues = append(queues, rule.Job.Queues()...)
		}
	}
	return queues, nil
}

// askIn is ask, on the topic that reaches the queues.
func (c *Client) askIn(
	ctx context.Context, queues []string, publish func(to *topics.Publisher, reply string) error,
) (job.Record, error) {
	queue, err := c.restrictedAmong(ctx, queues)
	if err != nil {
		return job.Record{}, err
	}
	return c.ask(ctx, func(reply string) error {
		return c.send(queue, func(to *topics.Publisher) error { return publish(to, reply) })
	})
}

// send publishes to a restricted queue's topic, or for no queue to the shared one.
// It returns ErrRejected if the caller is not among the queue's members.
func (c *Client) send(queue string, publish func(*topics.Publisher) error) error {
	err := publish(c.events.ForQueue(queue))
	if queue == "" || !gcp.IsDenied(err) {
		return err
	}
	const format = "the queue %s is restricted, and you may not publish to its topic %s; " +
		"ask an operator to add you to its queue_submitters"
	return Rejection(api.ReasonDenied, fmt.Sprintf(format, queue, c.Cloud.Settings.TopicID(gcp.RequestsTopic(queue))))
}
