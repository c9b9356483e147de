package doctor_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/internal/ops/doctor"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// faults runs a doctor that must find some, and returns "fault | fix" by subject.
func faults(t *testing.T, c *harness.Chute, want int, flags ...string) map[string]string {
	t.Helper()
	found := map[string]string{}
	for line := range strings.Lines(c.Try(1, append([]string{"doctor", "-o", "json"}, flags...)...).Stdout) {
		if finding := harness.Decode[doctor.Finding](t, line); finding.Fault != "" {
			found[finding.Subject] = finding.Fault + " | " + finding.Fix
		}
	}
	if len(found) != want {
		t.Errorf("want %d faults, got %q", want, found)
	}
	return found
}

func TestASoundInstallationPassesAndKeepsNoJobFile(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
targets: [{name: a, batch: {region: us-central1}}, {name: b, batch: {region: us-east1}}]
queues: {default: {targets: [a]}, east: {targets: [b]}}
rules: [{name: photos, bucket: photos, match: "*.jpg", job: {image: alpine}}, {name: all, match: "**", job: {image: alpine}}]`)
	harness.Contains(t, c.Run("doctor", "--smoke"), "topic chute-wake", "index jobs (shard, dueAt)", "function Sweep",
		"notification of gs://photos", "scheduled sweep", "job on the target a, with an input and an output",
		"job on the target b, with an input and an output", "log of a failed job on the target b")
	if len(c.Journal()) != 6 {
		t.Errorf("%d jobs were announced, want 6", len(c.Journal()))
	}
	if left, _ := c.Cloud.Storage.Bucket(dev.Inbox).Objects(t.Context(), nil).Next(); left != nil {
		t.Errorf("%s is left in the inbox", left.Name)
	}
}

func TestMissingResourcesAreNamedAndStopTheSmoke(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `rules: [{name: photos, bucket: photos, match: "*.jpg", job: {image: alpine}}]`)
	expect.NoError(
		t,
		c.Cloud.PubSub.TopicAdminClient.DeleteTopic(
			t.Context(),
			&pubsubpb.DeleteTopicRequest{Topic: c.Cloud.Settings.TopicName(gcp.Completions)},
		),
	)
	expect.NoError(t, c.Cloud.Storage.Bucket("photos").Delete(t.Context()))
	c.Publish(gcp.DeadLetters, &pubsubpb.PubsubMessage{Data: []byte("lost")})
	found := faults(t, c, 4, "--smoke")
	harness.Contains(t, found["topic chute-completions"], "make deploy")
	harness.Contains(t, found["dead letters"], "chute replay")
	harness.Contains(t, found["access to gs://photos"], "OnRequest, OnUpload, WatchBatch, WatchGKE, Sweep: ")
	harness.Contains(t, found["notification of gs://photos"], "chute backfill")
}

func TestARestrictedQueueIsTriedThroughItsTopic(t *testing.T) {
	t.Parallel()
	const subject = "topic and subscription chute-requests.default"
	c := harness.Start(t, "queues: {default: {restricted: true}}")
	harness.Contains(t, c.Run("doctor", "--smoke"), subject, "job on the target local")
	topic := &pubsubpb.DeleteTopicRequest{Topic: c.Cloud.Settings.TopicName(gcp.RequestsTopic(api.DefaultQueue))}
	expect.NoError(t, c.Cloud.PubSub.TopicAdminClient.DeleteTopic(t.Context(), topic))
	harness.Contains(t, faults(t, c, 1)[subject], "make deploy")
}

func TestAWrongInstallationIsToldWithoutAWait(t *testing.T) {
	t.Parallel()
	out := harness.Start(t, "").Try(1, "doctor", "--installation", "other", "--patience", "1h")
	harness.Contains(t, out.Stdout, "FAULT  topic other-requests", "Check --project and --installation")
}

func TestMissingIndexesAndASilentSweepAreNamed(t *testing.T) {
	t.Parallel()
	bare, err := localfirestore.Start(
		0, filepath.Join(t.TempDir(), "db"),
		[]byte(`{"fieldOverrides": [{"collectionGroup": "jobs", "fieldPath": "*", "indexes": []}]}`),
	)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = bare.Close() })
	c := harness.Start(t, "", func(opts *dev.Options) { opts.FirestoreEmulator = bare.Addr() })
	out := c.Try(1, "doctor").Stdout
	harness.Contains(
		t, out, "FAULT  index jobs (shard, dueAt)", "FAULT  index jobs (shard, tags, createdAt)",
		"FAULT  index jobs (watchKey)", "FAULT  scheduled sweep",
	)
	if strings.Contains(out, "ok     index") {
		t.Errorf("an index that does not exist passed:\n%s", out)
	}
}

func TestAJobThatSweepNeglectsIsNamed(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "", func(opts *dev.Options) { opts.SweepEvery = time.Hour })
	record := c.AwaitEnd(c.Submit("{image: alpine, script: 'true'}"), api.Succeeded, api.ReasonCompleted)
	record.DueAt = time.Now().Add(-time.Hour)
	expect.NoError(t, c.Store.Save(t.Context(), &record))
	harness.Contains(t, faults(t, c, 1)["scheduled sweep"], record.ID, "chute-sweep is not paused")
}

func TestASmokeJobThatThePolicyDeniesAsksForAnImage(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `policy: {images: ["us-docker.pkg.dev/acme/**"]}`)
	found := faults(t, c, 3, "--smoke")
	harness.Contains(t, found["job on the target local, with an input and an output"], "Rejected (Denied)", "--image")
	c.Run("doctor", "--smoke", "--image", "us-docker.pkg.dev/acme/tools/base")
}

func TestTheSmokeMountsWhatThePolicyAndTheAccountAllow(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
policy: {buckets: ["acme-*"]}
targets:
  - {name: a, batch: {region: us-central1}}
  - {name: b, batch: {region: us-central1, serviceAccount: own@acme-data.iam.gserviceaccount.com}}`)
	harness.Contains(t, c.Run("doctor", "--smoke"),
		"job on the target a, with an input and an output", "job on the target b, without buckets",
		"agent on the target a, with an input and an output", "agent on the target b, without buckets")
}

func TestTheSmokeRunsOnlyWhatCanRun(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		config, pause, want string
		jobs                int
	}{
		"everything is paused": {"", "--all", "since each queue that may use it is paused", 0},
		"one queue is paused":  {"queues: {default: {}, other: {}}", "--queue=default", "with an input and an output", 3},
		"one queue is closed": {
			config: "queues: {default: {policy: {max: {containers: 0}}}, other: {}}", want: "with an input and an output", jobs: 3,
		},
		"a target is unused": {
			config: "targets: [{name: a, batch: {region: us-central1}}, {name: b, batch: {region: us-east1}}]\n" +
				"queues: {default: {targets: [a]}}",
			want: "no job is run on the target b, since no queue may use it", jobs: 3,
		},
		"a message may not use the inbox": {
			config: "queues: {default: {restricted: true}}\npolicy: {buckets: [acme-data]}",
			want:   "without buckets since the policy denies them", jobs: 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, test.config)
			if test.pause != "" {
				c.Run("pause", test.pause)
			}
			harness.Contains(t, c.Run("doctor", "--smoke"), test.want)
			expect.Equal(t, "jobs announced", len(c.Journal()), test.jobs)
		})
	}
}

func TestSmokeJobsThatABudgetHoldsAreFaultsAndAreCancelled(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {default: {budget: {monthlyUsd: 0.000001}}}")
	c.AwaitEnd(c.Submit("{image: alpine, script: 'sleep 1'}"), api.Succeeded, api.ReasonCompleted)
	harness.Eventually(t, func() error {
		id := c.Submit("{image: alpine, script: 'true'}")
		record := c.Await(id, func(r job.Record) bool { return r.State.Terminal() || r.Reason == api.ReasonOverBudget })
		if record.State.Terminal() {
			return errors.New("the budget holds no job yet")
		}
		return nil
	})
	for _, fault := range faults(t, c, 3, "--smoke") {
		harness.Contains(t, fault, "Queued (OverBudget)")
	}
	c.AwaitJobs(store.Filter{States: []api.State{api.Cancelled}}, 3)
}

func TestTheSmokeOutlastsANotificationThatStartsLate(t *testing.T) {
	t.Parallel()
	var routes atomic.Pointer[http.ServeMux]
	routes.Store(http.NewServeMux())
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("-1.job.json")) {
			return // Each job's first file goes unannounced.
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		routes.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	c := harness.Start(t, "", func(opts *dev.Options) { opts.FunctionsURL = front.URL })
	served := http.NewServeMux()
	for _, f := range functions.All() {
		served.Handle("/"+f.Name, f.Handler(c.Local.App))
	}
	routes.Store(served)
	expect.NoError(t, c.Local.App.Sweep(t.Context(), time.Now()))
	c.Run("doctor", "--smoke", "--patience", "30s")
	if len(c.Journal()) != 3 {
		t.Errorf("%d jobs were announced, want 3", len(c.Journal()))
	}
}

func TestAClusterIsAskedAboutEachRight(t *testing.T) {
	t.Parallel()
	k := cluster.Shared(t)
	stranger, err := k.Stranger(t.Context())
	expect.NoError(t, err)
	const survey = "    whenFull: next\n"
	c := harness.Start(
		t,
		"targets:\n"+k.Join(t).Target("granted")+survey+stranger.Target("plain")+stranger.Target("surveyed")+survey,
	)
	found := faults(t, c, 2, "--patience", "15s")
	harness.Contains(
		t, found["access to the target plain"], "may not create jobs", "get pods/log", "get services | ", "rbac.yaml",
	)
	harness.Contains(t, found["access to the target surveyed"], "list nodes in the whole cluster")
}

var settings = gcp.Settings{Project: "acme", Installation: "chute"}

func TestEachFaultOfASubscription(t *testing.T) {
	t.Parallel()
	for fault, spoil := range map[string]func(*pubsubpb.Subscription){
		"it is not attached to its topic":          func(s *pubsubpb.Subscription) { s.Topic = "_deleted-topic_" },
		"its filter drops messages":                func(s *pubsubpb.Subscription) { s.Filter = "attributes:a" },
		"it expires when idle":                     func(s *pubsubpb.Subscription) { s.ExpirationPolicy.Ttl = durationpb.New(time.Hour) },
		"it pushes to no function":                 func(s *pubsubpb.Subscription) { s.PushConfig.PushEndpoint = "" },
		"its pushes are not authenticated":         func(s *pubsubpb.Subscription) { s.PushConfig.AuthenticationMethod = nil },
		"its ack deadline of 10s cuts calls short": func(s *pubsubpb.Subscription) { s.AckDeadlineSeconds = 10 },
		"it retries without a pause":               func(s *pubsubpb.Subscription) { s.RetryPolicy = nil },
		"it keeps no dead letters":                 func(s *pubsubpb.Subscription) { s.DeadLetterPolicy = nil },
	} {
		sub := &pubsubpb.Subscription{
			Topic: settings.TopicName(gcp.Wake), AckDeadlineSeconds: 600,
			PushConfig: &pubsubpb.PushConfig{
				PushEndpoint:         "https://function.example",
				AuthenticationMethod: &pubsubpb.PushConfig_OidcToken_{OidcToken: new(pubsubpb.PushConfig_OidcToken)},
			},
			RetryPolicy: new(pubsubpb.RetryPolicy), ExpirationPolicy: new(pubsubpb.ExpirationPolicy),
			DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: settings.TopicName(gcp.DeadLetters)},
		}
		spoil(sub)
		if err := doctor.CheckSubscription(settings, gcp.Wake, sub); err == nil || err.Error() != fault {
			t.Errorf("got %v, want %s", err, fault)
		}
	}
}

func TestEachFaultOfANotification(t *testing.T) {
	t.Parallel()
	for fault, spoil := range map[string]func(*storage.Notification){
		"announces nothing": func(n *storage.Notification) { n.TopicID = "other-uploads" },
		"OBJECT_FINALIZE":   func(n *storage.Notification) { n.EventTypes = []string{storage.ObjectDeleteEvent} },
		"JSON_API_V1":       func(n *storage.Notification) { n.PayloadFormat = storage.NoPayload },
		`start with "in/"`:  func(n *storage.Notification) { n.ObjectNamePrefix = "in/" },
	} {
		sound := storage.Notification{TopicProjectID: "acme", TopicID: "chute-uploads", PayloadFormat: storage.JSONPayload}
		spoilt := sound
		spoil(&spoilt)
		if err := doctor.CheckNotifications(
			settings,
			[]*storage.Notification{&spoilt},
		); err == nil ||
			!strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, want %s", err, fault)
		}
		expect.NoError(t, doctor.CheckNotifications(settings, []*storage.Notification{&spoilt, &sound}))
	}
}
