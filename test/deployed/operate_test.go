package deployed_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/deployed"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
	"github.com/chutejobs/chute/test/infra"
)

func eventarcUpload(t *testing.T, in *deployed.Installation) {
	onUpload, filter := in.Functions["OnUpload"], store.Filter{Labels: map[string]string{"via": "eventarc"}}
	onUpload.Kill()
	generation := in.Upload("gs://chute-inbox/a b/é.job.yaml", "{image: alpine, script: 'true', labels: {via: eventarc}}")
	in.AwaitQuiet(gcp.Uploads)
	expect.NoError(t, onUpload.Start())

	eventarc(
		t,
		onUpload,
		"google.cloud.storage.object.v1.finalized",
		"//storage.googleapis.com/projects/_/buckets/chute-inbox",
		fmt.Sprintf(
			`{"kind": "storage#object", "bucket": "chute-inbox", "name": "a b/é.job.yaml", "generation": "%d", "size": "57"}`,
			generation,
		),
	)
	in.AwaitEnd(in.AwaitJobs(filter, 1)[0].ID, api.Succeeded, api.ReasonCompleted)

	harness.Contains(t, in.Run("replay", "--patience", "2s"), "gs://chute-inbox/a b/é.job.yaml")
	in.AwaitQuiet(gcp.Uploads)
	if jobs := in.AwaitJobs(filter, 1); len(jobs) != 1 {
		t.Errorf("the upload made %d jobs", len(jobs))
	}
}

func healthy(t *testing.T, in *deployed.Installation) {
	in.Run("replay", "--patience", "1s") // Another test's kill may have left some.
	harness.Contains(t, in.Run("doctor", "--smoke"), "function WatchGKE", "access to the target gke",
		"job on the target batch, with an input and an output", "job on the target gke, with an input and an output",
		"log of a failed job on the target batch", "log of a failed job on the target gke")
}

func functionDown(t *testing.T, in *deployed.Installation) {
	in.Functions["WatchBatch"].Kill()
	harness.Contains(
		t, in.Try(1, "doctor", "--patience", "3s").Stdout, "FAULT  function WatchBatch: it did not answer",
		"Read its log",
	)
	expect.NoError(t, in.Functions["WatchBatch"].Start())
}

// metrics takes the completions topic away for a moment, so that an event is owed and an error is logged.
func metrics(t *testing.T, in *deployed.Installation) {
	topics, name := in.Cloud.PubSub.TopicAdminClient, in.Cloud.Settings.TopicName(gcp.Completions)
	expect.NoError(t, topics.DeleteTopic(t.Context(), &pubsubpb.DeleteTopicRequest{Topic: name}))
	defer func() {
		_, err := topics.CreateTopic(t.Context(), &pubsubpb.Topic{Name: name})
		expect.NoError(t, err)
	}()
	in.Submit("{image: alpine, script: 'true'}")

	type metric struct {
		Filter     string
		Extractors map[string]string `json:"label_extractors"`
	}
	for key, metric := range infra.Resources[metric](t, in.Terraform, "google_logging_metric", "this") {
		for _, extractor := range metric.Extractors {
			metric.Filter += " AND " + strings.TrimSuffix(strings.TrimPrefix(extractor, "EXTRACT("), ")") + ":*"
		}
		harness.Eventually(t, func() error {
			for _, resource := range in.Terraform.Functions(t) {
				for line := range strings.Lines(in.Functions[resource.Build[0].EntryPoint].Log.String()) {
					if matches(t, metric.Filter, resource.Name, line) {
						return nil
					}
				}
			}
			return fmt.Errorf("no line counts for the metric %s: %s", key, metric.Filter)
		})
	}
}

var payloadTerm = regexp.MustCompile(`^jsonPayload\.(\w+)(?::\*|="(.*)")$`)

// matches knows as much of Cloud Logging's query language as the metrics use.
func matches(t *testing.T, filter, service, line string) bool {
	var payload map[string]any
	holds := json.Unmarshal([]byte(line), &payload) == nil
	for term := range strings.SplitSeq(filter, " AND ") {
		switch parts := payloadTerm.FindStringSubmatch(term); {
		case term == `resource.type="cloud_run_revision"`:
		case strings.HasPrefix(term, "resource.labels.service_name=("):
			holds = holds && strings.Contains(term, `"`+service+`"`)
		case term == "severity>=ERROR":
			holds = holds && payload["severity"] == "ERROR"
		case parts != nil:
			holds = holds && payload[parts[1]] != nil && (parts[2] == "" || payload[parts[1]] == parts[2])
		default:
			t.Fatalf("this test cannot evaluate %s", term)
		}
	}
	return holds
}
