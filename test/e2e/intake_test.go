package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func message(body string) *pubsubpb.PubsubMessage { return &pubsubpb.PubsubMessage{Data: []byte(body)} }

// call makes one delivery to a function, as Pub/Sub or Eventarc would, and returns the status.
func call(c *harness.Chute, function, cloudEventType, body string) int {
	req, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Ce-Type", cloudEventType)
	for _, f := range functions.All() {
		if f.Name == function {
			f.Handler(c.Local.App)(reply, req)
		}
	}
	return reply.Code
}

func pushOf(request string) string {
	return fmt.Sprintf(
		`{"message": {"messageId": "7", "publishTime": "2026-01-02T03:04:05Z", "data": %q}}`,
		base64.StdEncoding.EncodeToString([]byte(request)),
	)
}

func TestFiftyCopiesOfAKeyedRequestRunOnce(t *testing.T) {
	t.Parallel()
	c, runs := harness.Start(t, ""), newTally(t)
	request := script(runs.mark()) + "name: once\nkey: k"
	var publishers sync.WaitGroup
	for range 50 {
		publishers.Go(func() { c.Publish(gcp.Requests, message(request)) })
	}
	publishers.Wait()
	c.AwaitQuiet(gcp.Requests)
	record := c.AwaitEnd(api.JobID("once", "k"), api.Succeeded, api.ReasonCompleted)
	if counts, jobs := runs.counts(), c.AwaitJobs(store.Filter{}, 1); len(jobs) != 1 ||
		!reflect.DeepEqual(counts, map[string]int{record.ID: 1}) {
		t.Errorf("%d jobs made the runs %v, want one of each", len(jobs), counts)
	}

	before := len(c.Journal()[record.ID])
	c.Publish(gcp.Requests, message(request))
	c.AwaitQuiet(gcp.Requests)
	if events := c.Journal()[record.ID]; len(events) != before+1 || !reflect.DeepEqual(events[before], events[0]) {
		t.Errorf("a late duplicate should bring the same event again; there were %d, and now %+v", before, events)
	}
}

func TestAMessageDeliveredManyTimesAtOnceIsOneJob(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	var deliveries sync.WaitGroup
	for range 8 {
		deliveries.Go(func() {
			if status := call(c, "OnRequest", "", pushOf(script("true"))); status != http.StatusNoContent {
				t.Errorf("status %d", status)
			}
		})
	}
	deliveries.Wait()
	if jobs := c.AwaitJobs(store.Filter{}, 1); len(jobs) != 1 {
		t.Errorf("%d jobs, want 1", len(jobs))
	}
}

func TestAKeyWithOtherContentIsRejectedAndTheFirstJobIsUntouched(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	first := c.AwaitEnd(c.Submit(script("true")+"key: k"), api.Succeeded, api.ReasonCompleted)
	second := c.AwaitEnd(c.Submit(script("false")+"key: k"), api.Rejected, api.ReasonKeyConflict)
	if after := c.AwaitEnd(
		first.ID, api.Succeeded, api.ReasonCompleted,
	); second.ConflictsWith != first.ID ||
		!after.Version.Equal(first.Version) {
		t.Errorf(
			"conflictsWith is %q, and the first job went from version %v to %v", second.ConflictsWith, first.Version,
			after.Version,
		)
	}
}

func TestBadInputIsRejectedAndAnnounced(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload("gs://chute-inbox/bad.job.yaml", "name: typo\nimage: alpine\nlabels: {team: a}\nresources:\n  memroy: 1Gi\n")
	record := c.AwaitEnd(
		c.AwaitJobs(store.Filter{Labels: map[string]string{"team": "a"}}, 1)[0].ID, api.Rejected, api.ReasonInvalid,
	)
	harness.Contains(t, record.Message, "gs://chute-inbox/bad.job.yaml:5", "memroy", "did you mean `memory`?")

	c.Publish(
		gcp.Requests, message("\xff\xfe\x00"), message(strings.Repeat("[", 300<<10)),
		&pubsubpb.PubsubMessage{Attributes: map[string]string{"action": "pause"}},
	)
	c.AwaitQuiet(gcp.Requests)
	for _, record := range c.AwaitJobs(store.Filter{}, 4) {
		c.AwaitEnd(record.ID, api.Rejected, api.ReasonInvalid)
		if events := c.Journal()[record.ID]; len(events) == 0 || events[0].Type != "chute.job.v1.rejected" {
			t.Errorf("%s has the events %+v", record.ID, events)
		}
	}
}

func TestARequestIsNotAcknowledgedWhileTheStoreIsDown(t *testing.T) {
	emulator.StandInOnly(t, "outages")
	t.Parallel()
	c := harness.Start(t, "", func(o *dev.Options) { o.Deliveries = 1 })
	c.Local.Firestore.SetUnavailable(true)
	request := script("true") + "key: k"
	c.Publish(gcp.Requests, message(request))
	c.AwaitQuiet(gcp.Requests)
	c.Local.Firestore.SetUnavailable(false)

	letters, err := c.Cloud.PubSub.SubscriptionAdminClient.Pull(t.Context(), &pubsubpb.PullRequest{
		Subscription: c.Cloud.Settings.SubscriptionName(gcp.DeadLetters), MaxMessages: 1,
	})
	expect.NoError(t, err)
	if len(letters.GetReceivedMessages()) != 1 {
		t.Fatal("the request was neither recorded nor kept as a dead letter")
	}
	c.Publish(gcp.Requests, message(string(letters.GetReceivedMessages()[0].GetMessage().GetData())))
	c.AwaitEnd(api.JobID("", "k"), api.Succeeded, api.ReasonCompleted)
}

func TestACancelBeforeItsRequestAbsorbsIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	harness.Contains(t, c.Run("cancel", api.JobID("", "k")), "will be cancelled")
	if record := c.AwaitEnd(c.Submit(script("true")+"key: k"), api.Cancelled, api.ReasonCancelled); len(record.Attempts) > 0 {
		t.Errorf("it was launched:\n%s", harness.Story(record))
	}
}

func TestANotificationAndAnEventarcEventGiveOneJobAndTemporaryPartsNone(t *testing.T) {
	t.Parallel()
	c := harness.Start(
		t,
		`rules: [{name: all, match: "**", job: {image: alpine, script: 'test "$(cat "$CHUTE_PAYLOAD")" = data'}}]`,
	)
	c.Upload("gs://chute-inbox/gcloud/tmp/parallel_composite_uploads/see_gcloud_storage_cp_help_for_details/part_0", "part")
	generation := c.Upload("gs://chute-inbox/a b/$(x).txt", "data")
	body := fmt.Sprintf(`{"bucket": "chute-inbox", "name": "a b/$(x).txt", "generation": %d, "size": "4"}`, generation)
	if status := call(c, "OnUpload", "google.cloud.storage.object.v1.finalized", body); status != http.StatusNoContent {
		t.Errorf("status %d", status)
	}
	c.AwaitEnd(c.AwaitJobs(store.Filter{Rule: "all"}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)
	c.AwaitQuiet(gcp.Uploads)
	if jobs := c.AwaitJobs(store.Filter{}, 1); len(jobs) != 1 {
		t.Errorf("%d jobs, want 1", len(jobs))
	}
}

func TestAForgedBatchNotificationChangesNothing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	before := c.AwaitState(c.Submit(script("sleep 600")), api.Running, api.ReasonStarted)
	c.Publish(gcp.Batch, &pubsubpb.PubsubMessage{Attributes: map[string]string{
		"Type":        "JOB_STATE_CHANGED",
		"NewJobState": "SUCCEEDED",
		"JobName":     "projects/1/locations/us-central1/jobs/" + before.Current().BackendName,
	}})
	c.AwaitQuiet(gcp.Batch)
	if after := c.AwaitState(before.ID, api.Running, api.ReasonStarted); !after.Version.Equal(before.Version) {
		t.Errorf("the record was written:\n%s", harness.Story(after))
	}
}
