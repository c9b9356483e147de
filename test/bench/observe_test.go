package bench

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const patience = 5 * time.Minute

// stamps keeps when something first happened to each job.
type stamps struct {
	mu      sync.Mutex
	at      map[string]time.Time
	last    time.Time
	changed chan struct{}
}

func newStamps() *stamps { return &stamps{at: map[string]time.Time{}, changed: make(chan struct{}, 1)} }

func (s *stamps) mark(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, seen := s.at[id]; !seen {
		s.last = time.Now()
		s.at[id] = s.last
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// await returns the time of the last stamp, once there are n.
func (s *stamps) await(b *testing.B, n int) time.Time {
	b.Helper()
	for timeout := time.After(patience); ; {
		s.mu.Lock()
		count, last := len(s.at), s.last
		s.mu.Unlock()
		if count >= n {
			return last
		}
		select {
		case <-s.changed:
		case <-timeout:
			b.Fatalf("only %d of %d jobs got there", count, n)
		}
	}
}

// since returns, for each job, the time from an earlier stamp to this one.
func (s *stamps) since(earlier *stamps) (gaps []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier.mu.Lock()
	defer earlier.mu.Unlock()
	for id, at := range s.at {
		gaps = append(gaps, at.Sub(earlier.at[id]))
	}
	return gaps
}

// newCluster starts a control plane whose pods run no process.
func newCluster(b *testing.B, nodes int, linger time.Duration) *cluster.Cluster {
	b.Helper()
	c := cluster.Setup(b, func(opts *cluster.Options) { opts.Instant, opts.Linger = true, linger })
	for i := range nodes {
		expect.NoError(b, c.AddNode(b.Context(), cluster.Node{Name: fmt.Sprint("node-", i)}))
	}
	bareLoop(b, c, c.Join(b))(1) // The controllers have started once this returns.
	return c
}

// subscribe stamps completions as a user's program would get them.
func subscribe(b *testing.B, c *harness.Chute) *stamps {
	b.Helper()
	announced, name := newStamps(), c.Cloud.Settings.SubscriptionName("bench")
	_, err := c.Cloud.PubSub.SubscriptionAdminClient.CreateSubscription(
		b.Context(),
		&pubsubpb.Subscription{Name: name, Topic: c.Cloud.Settings.TopicName(gcp.Completions)},
	)
	expect.NoError(b, err)
	var subscriber sync.WaitGroup
	b.Cleanup(subscriber.Wait)
	subscriber.Go(func() {
		// The stand-in sends at most 100 messages a second down one stream.
		subscription := c.Cloud.PubSub.Subscriber(name)
		subscription.ReceiveSettings.NumGoroutines = 10
		err := subscription.Receive(b.Context(), func(_ context.Context, m *pubsub.Message) {
			if m.Ack(); m.Attributes["state"] != string(api.Succeeded) {
				b.Errorf("a job did not succeed: %s", m.Data)
			}
			announced.mark(m.Attributes["jobId"])
		})
		if err != nil {
			b.Error(err)
		}
	})
	return announced
}

func smallRequest(key, image string) []byte {
	const format = `{"key": %q, "image": %q, "command": ["true"], "resources": {"cpu": "10m", "memory": "16Mi"}}`
	return fmt.Appendf(nil, format, key, image)
}

// publish sends the requests with the keys from first on, and stamps each.
func publish(c *harness.Chute, published *stamps, image string, first, n int) {
	const perCall = 100
	for done := 0; done < n; done += perCall {
		var messages []*pubsubpb.PubsubMessage
		for i := range min(perCall, n-done) {
			key := fmt.Sprint("k", first+done+i)
			messages = append(messages, &pubsubpb.PubsubMessage{Data: smallRequest(key, image)})
			published.mark(api.JobID("", key))
		}
		c.Publish(gcp.Requests, messages...)
	}
}

func sweepAsDeployed(opts *dev.Options) { opts.SweepEvery = time.Minute }

// otherFeatures configures all that a plain job on the default queue does not use, and must not pay for.
func otherFeatures() string {
	rules, queues := "rules:\n", "queues:\n"
	for i := range 10 {
		rules += fmt.Sprintf("  - {name: rule-%d, match: 'in-%[1]d/**', job: {image: alpine, script: 'true', pack: {}}}\n", i)
		queues += fmt.Sprintf("  team-%d: {limits: {jobs: 5}, budget: {monthlyUsd: 500}}\n", i)
	}
	return rules + queues + `  closed: {restricted: true}
schedules: [{name: rare, cron: "0 0 29 2 *", job: {image: alpine}}]
notify: [{name: ops, on: [failed], url: "http://127.0.0.1:9/"}]
`
}

// everyFeature is a configuration whose plain jobs go to a cluster.
func everyFeature(access cluster.Access) string {
	return "targets:\n" + access.Target("gke") + "  - {name: batch, batch: {region: us-central1}}\n" + otherFeatures()
}
