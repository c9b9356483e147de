package deployed_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// The local inbox is not named as a deployment would name it, so it stands for a custom one.
func TestTheProjectAloneIsEnoughForTheCommands(t *testing.T) {
	c := harness.Start(t, `rules: [{name: texts, match: "*.txt", job: {image: alpine, script: 'true'}}]`)
	expect.NoError(t, c.Local.App.Sweep(t.Context(), time.Now()))
	c.Env = maps.Clone(c.Env)
	maps.DeleteFunc(c.Env, func(name, _ string) bool {
		return name != "CHUTE_PROJECT" && !strings.HasSuffix(name, "_EMULATOR_HOST")
	})
	file := harness.WriteFile(t, "a.job.yaml", "{image: alpine, script: 'echo hello'}")

	ids := strings.Fields(c.Run("drop", file, harness.WriteFile(t, "a.txt", "a"), "gs://chute-inbox/", "--wait"))
	if len(ids) != 2 {
		t.Fatalf("a job file and a rule gave the ids %q", ids)
	}
	harness.Contains(t, c.Try(0, "backfill", "gs://chute-inbox/").Stderr, "1 existed already")
	id := strings.TrimSpace(c.Run("submit", file))
	c.Run("wait", id)
	harness.Contains(t, c.Run("logs", id), "hello")
	harness.Contains(t, c.Run("get", id), "Succeeded")
	harness.Contains(t, c.Run("list"), id)
	harness.Contains(t, c.Try(0, "run", "--image", "alpine", "--", "echo", "again").Stderr, "again")
	harness.Contains(t, c.Run("doctor"), "notification of gs://chute-inbox")
	harness.Contains(t, c.Run("queues"), "default")
	c.Run("cancel", id)
	c.Run("retry", id)
	c.Run("replay", "--dry-run", "--patience", "100ms")

	// This one calls no service, so it shows the default inbox.
	relative := harness.WriteFile(t, "b.job.yaml", "{image: alpine, inputs: {IN: a.txt}}")
	harness.Contains(t, c.Run("plan", relative), c.Cloud.Settings.DefaultInbox())
}

func TestAnUploadThatNoRetryCanHelpIsKeptAndAcknowledged(t *testing.T) {
	c := harness.Start(t, "")
	push := func(topic, body string) int {
		reply := httptest.NewRecorder()
		for _, f := range functions.All() {
			if f.Topic == topic {
				request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
				f.Handler(c.Local.App)(reply, request)
			}
		}
		return reply.Code
	}
	const noPayload = `{"message": {"messageId": "1",
		"attributes": {"eventType": "OBJECT_FINALIZE", "bucketId": "chute-inbox", "objectId": "a.txt"}}}`
	if code := push(gcp.Uploads, noPayload); code != http.StatusNoContent {
		t.Errorf("an upload without a payload got %d", code)
	}
	harness.Contains(t, c.Run("replay", "--dry-run", "--patience", "2s"), "uploads", "gs://chute-inbox/a.txt")

	for _, id := range []string{"", "a/b", api.JobID("", "unknown")} {
		hint := `{"message": {"messageId": "2", "data": "YS9i", "attributes": {"jobId": "` + id + `", "JobName": "` + id + `"}}}`
		for _, topic := range []string{gcp.Batch, gcp.Wake, gcp.Sweep} {
			if code := push(topic, hint); code != http.StatusNoContent {
				t.Errorf("a hint on %s for the job %q got %d", topic, id, code)
			}
		}
	}

	letters := &pubsubpb.DeleteTopicRequest{Topic: c.Cloud.Settings.TopicName(gcp.DeadLetters)}
	expect.NoError(t, c.Cloud.PubSub.TopicAdminClient.DeleteTopic(t.Context(), letters))
	if code := push(gcp.Uploads, noPayload); code != http.StatusInternalServerError {
		t.Errorf("an upload that could not be kept got %d", code)
	}
}
