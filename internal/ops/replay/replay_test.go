package replay_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/ops/replay"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const request = "image: alpine\nscript: 'true'\n"

// broken starts an installation whose functions fail every call until fix is called.
func broken(t *testing.T) (c *harness.Chute, fix func()) {
	var routes atomic.Pointer[http.ServeMux]
	routes.Store(http.NewServeMux())
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes.Load().ServeHTTP(w, r) }))
	t.Cleanup(front.Close)
	c = harness.Start(t, "queues: {web: {restricted: true}}", func(opts *dev.Options) {
		opts.FunctionsURL, opts.Deliveries = front.URL, 1
	})
	return c, func() {
		sound := http.NewServeMux()
		for _, f := range functions.All() {
			sound.Handle("/"+f.Name, f.Handler(c.Local.App))
		}
		routes.Store(sound)
	}
}

func letters(t *testing.T, c *harness.Chute, flags ...string) (all []replay.Letter) {
	t.Helper()
	for line := range strings.Lines(c.Run(append([]string{"replay", "--patience", "2s", "-o", "json"}, flags...)...)) {
		all = append(all, harness.Decode[replay.Letter](t, line))
	}
	return all
}

func count(t *testing.T, what string, got []replay.Letter, want int) {
	t.Helper()
	if len(got) != want {
		t.Fatalf("%s: %d letters, want %d: %+v", what, len(got), want, got)
	}
}

func TestReplayMakesTheJobsThatWereMissed(t *testing.T) {
	t.Parallel()
	c, fix := broken(t)
	generation := c.Upload("gs://chute-inbox/a.job.yaml", request)
	c.Publish(
		gcp.Requests,
		&pubsubpb.PubsubMessage{Data: []byte(request + "key: k")},
		&pubsubpb.PubsubMessage{Data: []byte(request)},
	)
	c.AwaitQuiet(gcp.Uploads)
	c.AwaitQuiet(gcp.Requests)
	fix()

	waiting := letters(t, c, "--dry-run")
	count(t, "a dry run", waiting, 3)
	count(t, "the replay", letters(t, c), 3)
	count(t, "afterwards", letters(t, c), 0)
	for _, letter := range waiting {
		if letter.Topic == gcp.Requests {
			c.AwaitEnd(letter.About, api.Succeeded, api.ReasonCompleted)
		}
	}
	c.AwaitEnd(api.JobID("", "k"), api.Succeeded, api.ReasonCompleted)
	c.AwaitEnd(api.JobID("", fmt.Sprintf("chute-inbox\na.job.yaml\n%d\n", generation)), api.Succeeded, api.ReasonCompleted)
	if jobs := c.AwaitJobs(store.Filter{}, 3); len(jobs) != 3 {
		t.Errorf("there are %d jobs", len(jobs))
	}
}

func TestALetterGoesBackToItsOwnTopicWhateverItClaims(t *testing.T) {
	t.Parallel()
	c, fix := broken(t)
	for topic, claimed := range map[string]string{gcp.Requests: "chute-requests.web", "requests.web": "chute-requests"} {
		c.Publish(topic, &pubsubpb.PubsubMessage{
			Data:       []byte(request + "queue: web\nkey: " + topic),
			Attributes: map[string]string{"CloudPubSubDeadLetterSourceSubscription": claimed},
		})
		c.AwaitQuiet(topic)
	}
	fix()
	count(t, "the replay", letters(t, c), 2)
	c.AwaitEnd(api.JobID("", "requests.web"), api.Succeeded, api.ReasonCompleted)
	c.AwaitEnd(api.JobID("", gcp.Requests), api.Rejected, api.ReasonDenied)
}

func TestALetterThatDiesAgainIsSentOnceAndKept(t *testing.T) {
	t.Parallel()
	c, _ := broken(t)
	c.Publish(gcp.Requests, &pubsubpb.PubsubMessage{Data: []byte(request)})
	c.AwaitQuiet(gcp.Requests)
	sent := letters(t, c)
	count(t, "the replay", sent, 1)
	c.AwaitQuiet(gcp.Requests)
	kept := letters(t, c, "--dry-run")
	count(t, "afterwards", kept, 1)
	if kept[0].About != sent[0].About {
		t.Errorf("the job's id changed from %s to %s", sent[0].About, kept[0].About)
	}
}

func TestMoreLettersThanOnePullHolds(t *testing.T) {
	t.Parallel()
	c, fix := broken(t)
	for range 250 {
		c.Publish(gcp.Batch, &pubsubpb.PubsubMessage{Attributes: map[string]string{"JobName": "other"}})
	}
	c.AwaitQuiet(gcp.Batch)
	fix()
	count(t, "a dry run", letters(t, c, "--dry-run"), 250)
	count(t, "the replay", letters(t, c), 250)
}

func TestAStrangeLetterCanOnlyBeDiscardedByName(t *testing.T) {
	t.Parallel()
	c, _ := broken(t)
	c.Publish(
		gcp.DeadLetters,
		&pubsubpb.PubsubMessage{Attributes: map[string]string{"CloudPubSubDeadLetterSourceSubscription": "chute-completions"}},
	)
	c.Publish(gcp.DeadLetters, &pubsubpb.PubsubMessage{Data: []byte("other")})
	harness.Contains(t, c.Try(1, "replay", "--patience", "2s").Stderr, "can only be discarded")
	harness.Contains(t, c.Try(2, "replay", "--discard").Stderr, "needs the ids")
	harness.Contains(t, c.Try(2, "replay", "--patience", "0s").Stderr, "more than zero")
	harness.Contains(t, c.Try(1, "replay", "--patience", "1s", "--discard", "7").Stderr, "there is no dead letter 7")
	waiting := letters(t, c, "--dry-run")
	count(t, "a dry run", waiting, 2)
	count(t, "the discard", letters(t, c, "--discard", waiting[0].ID), 1)
	count(t, "afterwards", letters(t, c, "--dry-run"), 1)
}

// deadLetterOf is a letter as it would be had this topic's subscription given up on it.
func deadLetterOf(c *harness.Chute, topic string) *pubsubpb.PubsubMessage {
	source := map[string]string{"CloudPubSubDeadLetterSourceSubscription": c.Cloud.Settings.TopicID(topic)}
	return &pubsubpb.PubsubMessage{Data: []byte(request), Attributes: source}
}

func TestALetterWhoseTopicIsGoneDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Publish(gcp.DeadLetters, deadLetterOf(c, gcp.RequestsTopic("removed")), deadLetterOf(c, gcp.Requests))
	harness.Contains(t, c.Try(1, "replay", "--patience", "2s").Stderr, "is gone, so it can only be discarded", "sent back: 1")
}

func TestAnOutageDoesNotPassForAnEmptyBox(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Local.PubSub.SetUnavailable(true)
	harness.Contains(t, c.Try(3, "replay", "--dry-run").Stderr, "read the dead letters")
}

func TestAnUploadsDeadLetterIsLeftToTheNextLocalStart(t *testing.T) {
	t.Parallel()
	for topic, wantMarked := range map[string]bool{gcp.Uploads: false, gcp.Requests: true} {
		c := harness.Start(t, "")
		mark := filepath.Join(c.Dir, "uploads-handled")
		// The first mark is written at the start, and the next a minute later or at the stop.
		harness.Eventually(t, func() error { return os.Remove(mark) })
		c.Publish(gcp.DeadLetters, deadLetterOf(c, topic))
		expect.NoError(t, c.Local.Close())
		_, err := os.Stat(mark)
		expect.Equal(t, "the uploads count as handled after a dead letter of "+topic, err == nil, wantMarked)
	}
}
