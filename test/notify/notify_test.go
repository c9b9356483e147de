// Package notify_test follows notifications from a whole installation to an HTTP server on loopback.
package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// receiver keeps the bodies that it accepts, by path. While it is down, it refuses the paths under /flaky.
type receiver struct {
	*httptest.Server
	down   atomic.Bool
	mu     sync.Mutex
	bodies map[string][]string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{bodies: map[string][]string{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.down.Load() && strings.HasPrefix(request.URL.Path, "/flaky") {
			http.Error(w, "cannot serve "+request.URL.Path, http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies[request.URL.Path] = append(r.bodies[request.URL.Path], string(body))
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) got(path string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies[path])
}

func (r *receiver) await(t *testing.T, path string, n int) []string {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := len(r.got(path)); got < n {
			return fmt.Errorf("%s has %d messages, want %d", path, got, n)
		}
		return nil
	})
	return r.got(path)
}

func (r *receiver) config(text string) string { return strings.ReplaceAll(text, "URL", r.URL) }

// settle waits until the subscriptions, in the order that a message passes them, have nothing left.
func settle(c *harness.Chute, subscriptions ...string) {
	for _, id := range subscriptions {
		c.AwaitQuiet(id)
	}
}

func lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s holds %q:\n%s", what, part, text)
		}
	}
}

func TestAMessageSaysWhatFailedAndNothingPrivate(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	c := harness.Start(t, r.config(`
notify:
  - {name: ops, on: [failed, rejected], url: "URL/ops"}
  - {name: chat, on: [failed], url: "URL/chat", format: slack}
  - {name: web, on: [succeeded], labels: {team: web}, url: "URL/web"}`))
	failed := c.Submit(`{image: alpine, env: {TOKEN: private-value}, script: "echo $TOKEN private-script; exit 3"}`)
	fine := c.Submit(`{image: alpine, script: "true", labels: {team: web}}`)
	c.Submit(`{image: alpine, script: "true", labels: {team: lab}}`)
	c.Publish(gcp.Requests, &pubsubpb.PubsubMessage{Data: []byte(`{image: alpine, env: {TOKEN: private-value}, queue: none}`)})
	c.AwaitEvents(4)

	types := map[string]api.Event{}
	for _, body := range r.await(t, "/ops", 2) {
		event := harness.Decode[api.Event](t, body)
		types[event.Type] = event
		lacks(t, "the event", body, "private-")
	}
	expect.Equal(t, "the failure's id", types["chute.job.v1.failed"].ID, c.Journal()[failed][0].ID)
	harness.Contains(t, types["chute.job.v1.rejected"].Job.Message, "there is no queue")
	chat := r.await(t, "/chat", 1)[0]
	harness.Contains(t, chat, failed+": Failed (ExitCode)", "code 3")
	lacks(t, "the Slack message", chat, "private-")
	r.await(t, "/web", 1)
	settle(c, "ended-succeeded", "notify-web")
	for _, body := range r.got("/web") {
		expect.Equal(t, "the job with the label", harness.Decode[api.Event](t, body).Subject, fine)
	}
}

func TestAPipelineIsOneMessageUnlessTheEntryNamesAQueue(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	c := harness.Start(t, r.config(`
notify:
  - {name: ops, on: [failed], url: "URL/ops", format: slack}
  - {name: each, on: [failed], queue: default, url: "URL/each"}`))
	id := c.Submit(`{name: two, steps: {a: {image: alpine, script: "exit 1"}, b: {image: alpine, script: "exit 2"}}}`)
	r.await(t, "/each", 3)
	settle(c, "ended-failed", "notify-ops")
	for _, body := range r.await(t, "/ops", 1) {
		harness.Contains(t, body, id+": Failed (StepFailed)", "code 1", "code 2")
	}
}

func TestADeadLetterIsReplayedToItsEntryAloneAndTheSecretStaysOne(t *testing.T) {
	t.Parallel()
	r, log := newReceiver(t), new(harness.Buffer)
	r.down.Store(true)
	c := harness.Start(t, r.config(`
notify:
  - {name: flaky, on: [budget], urlSecret: hook}
  - {name: sound, on: [budget], url: "URL/sound"}
  - {name: other, on: [budget], queue: other, url: "URL/other"}
queues: {other: {}}`), func(opts *dev.Options) { opts.Deliveries, opts.Log = 2, logwriter.New(log) })
	harness.Contains(t, c.Try(1, "doctor").Stdout, "subscription chute-notify-flaky", "read the secret hook")
	expect.NoError(t, os.MkdirAll(filepath.Join(c.Dir, "secrets"), 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(c.Dir, "secrets", "hook"), []byte("\uFEFF"+r.URL+"/flaky/t0ken\r\n"), 0o600))

	warning := notifications.BudgetWarning{ID: "w1", Queue: "default", SpentUSD: 80, BudgetUSD: 100, Message: "80% is spent."}
	expect.NoError(t, c.Local.App.Notifier.WarnBudget(t.Context(), warning))
	settle(c, "notify-flaky", "notify-sound", "notify-other")
	harness.Contains(t, log.String(), "notify flaky: the address answered 503")
	r.down.Store(false)
	var replayed string
	harness.Eventually(t, func() error {
		if replayed = c.Run("replay", "--patience", "1s"); !strings.Contains(replayed, "for flaky") {
			return fmt.Errorf("replay printed %q", replayed)
		}
		return nil
	})
	harness.Contains(t, r.await(t, "/flaky/t0ken", 1)[0], `"id":"w1"`, `"spentUsd":80`, notifications.TypeBudget)
	settle(c, "notify-sound", "notify-other")
	expect.Equal(t, "messages to the sound and the other entry", []int{len(r.got("/sound")), len(r.got("/other"))}, []int{1, 0})

	shared, err := c.Store.Config(t.Context())
	expect.NoError(t, err)
	encoded, err := json.Marshal(shared)
	expect.NoError(t, err)
	lacks(t, "what others can read", log.String()+string(encoded)+replayed, "t0ken")
}

func failure(i int, reason api.Reason) *pubsubpb.PubsubMessage {
	id := fmt.Sprintf("job-%016x", i)
	return &pubsubpb.PubsubMessage{
		Data: fmt.Appendf(nil, `{"id": %q, "state": "Failed", "reason": %q, "message": "It failed."}`, id, reason),
		Attributes: map[string]string{
			"ce-specversion": "1.0", "ce-type": "chute.job.v1.failed", "ce-id": id, "ce-source": "//test", "state": "Failed",
			"ce-time": "2026-01-02T03:04:05Z",
		},
	}
}

func TestAThousandFailuresGiveOneDigestInAPeriod(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	c := harness.Start(t, r.config(`notify: [{name: ops, on: [failed], url: "URL/ops"}]`))
	// The test makes the passes, each as a new instance would. The installation's own would come at any time.
	_, err := c.Cloud.PubSub.SubscriptionAdminClient.CreateSubscription(t.Context(), &pubsubpb.Subscription{
		Name: c.Cloud.Settings.SubscriptionName("digest-ops"), Topic: c.Cloud.Settings.TopicName(gcp.Notify),
		Filter: `attributes.digest = "ops"`, AckDeadlineSeconds: 600,
	})
	expect.NoError(t, err)
	entries, now := slices.Clone(c.Local.Config().Notify), time.Now()
	entries[0].Digest = api.Duration(5 * time.Minute)
	instance := func() *notifications.Notifier {
		return &notifications.Notifier{
			Entries: entries, Source: "//test", Topic: patient{topics.NewPublisher(c.Cloud)}, Leases: c.Store,
			Now: func() time.Time { return now }, Log: c.Local.App.Log,
		}
	}
	route := func(m *pubsubpb.PubsubMessage) {
		expect.NoError(t, instance().Route(t.Context(), m.GetData(), m.GetAttributes()))
	}
	for i := range 999 {
		route(failure(i, api.ReasonExitCode))
	}
	route(failure(0, api.ReasonExitCode))
	route(failure(999, api.ReasonTimeout))
	expect.NoError(t, instance().SendDigests(t.Context()))
	digestAt := func(i int) notifications.Digest {
		event := harness.Decode[api.Event](t, r.await(t, "/ops", i+1)[i])
		return harness.Decode[notifications.Digest](t, string(event.Data))
	}
	first := digestAt(0)
	expect.Equal(t, "reasons", first.Reasons, map[api.Reason]int{api.ReasonExitCode: 999, api.ReasonTimeout: 1})
	isRare := func(example notifications.Example) bool { return example.Reason == api.ReasonTimeout }
	if len(first.Examples) != 5 || !slices.ContainsFunc(first.Examples, isRare) {
		t.Errorf("want 5 examples, with the rare reason among them, got %v", first.Examples)
	}

	route(failure(1000, api.ReasonLost))
	now = now.Add(4 * time.Minute)
	expect.NoError(t, instance().SendDigests(t.Context()))
	settle(c, "notify-ops")
	expect.Equal(t, "digests within the period", len(r.got("/ops")), 1)
	now = now.Add(2 * time.Minute)
	expect.NoError(t, instance().SendDigests(t.Context()))
	expect.Equal(t, "the next digest", digestAt(1).Reasons, map[api.Reason]int{api.ReasonLost: 1})
}

// patient waits for the stand-in's answer, however slow the machine is.
type patient struct{ *topics.Publisher }

func (p patient) PullDigest(ctx context.Context, entry string, _ time.Duration) ([]topics.Pulled, error) {
	return p.Publisher.PullDigest(ctx, entry, time.Minute)
}

func TestSweepSendsDigests(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	c := harness.Start(t, r.config(`notify: [{name: ops, on: [failed], url: "URL/ops", format: slack, digest: 1s}]`))
	c.Publish(gcp.Completions, failure(1, api.ReasonTimeout))
	harness.Contains(t, r.await(t, "/ops", 1)[0], "Jobs that ended: 1 Failed", "Reasons: 1 Timeout", "It failed.")
	name := c.Cloud.Settings.SubscriptionName("digest-ops")
	expect.NoError(t, c.Cloud.PubSub.SubscriptionAdminClient.DeleteSubscription(
		t.Context(), &pubsubpb.DeleteSubscriptionRequest{Subscription: name},
	))
	harness.Contains(t, c.Try(1, "doctor", "-o", "json").Stdout, `"subject":"subscription chute-digest-ops","fault"`)
}
