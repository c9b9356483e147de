package deployed_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/deployed"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

const secret = "s3cret-7f3a9c"

// TestTheDeployedFunctions shares one release, since building it takes longer than all that follows.
func TestTheDeployedFunctions(t *testing.T) {
	k := cluster.Shared(t)
	access := k.Join(t)
	config := "installation: lab\ntargets:\n  - {name: batch, batch: {region: us-central1}}\n" + access.Target("gke") +
		"secrets: {token: {batch: projects/acme/secrets/token/versions/latest, gke: token/value}}\n"
	release := deployed.Build(t, config)

	t.Run("on the stand-ins", func(t *testing.T) {
		in := release.Start(t, func(opts *dev.Options) { opts.Deliveries = 3 })
		k.UseStorage(access.Namespace, in.Cloud)
		expect.NoError(t, os.MkdirAll(filepath.Join(in.Dir, "secrets"), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(in.Dir, "secrets", "token"), []byte(secret), 0o600))
		_, err := k.Core.Secrets(access.Namespace).Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "token"}, StringData: map[string]string{"value": secret},
		}, metav1.CreateOptions{})
		expect.NoError(t, err)
		runEach(t, in, scenarios{
			"a job passes from one process to the next":                    handOver,
			"a job outlives every process":                                 restart,
			"an Eventarc upload and its replayed notification are one job": eventarcUpload,
			"the doctor finds no fault, and runs a job on each target":     healthy,
			"the doctor names a function that is down":                     functionDown,
			"each metric counts a line that the functions write":           metrics,
			"an Eventarc message is a request":                             eventarcMessage,
			"a secret reaches the task and nothing else":                   secrecy,
		})
	})
	t.Run("behind Google's PubSub emulator", func(t *testing.T) {
		// No sweep comes in time to make up for a push that failed.
		in := release.StartBehindPubSubEmulator(t, func(opts *dev.Options) { opts.SweepEvery = time.Hour })
		runEach(t, in, scenarios{
			"each function answers a push":                    eachAnswers,
			"a job passes from one process to the next":       handOver,
			"a request that became a dead letter is replayed": deadLetter,
		})
	})
}

type scenarios map[string]func(*testing.T, *deployed.Installation)

func runEach(t *testing.T, in *deployed.Installation, all scenarios) {
	for name, test := range all {
		t.Run(name, func(t *testing.T) {
			own := *in
			own.Chute = in.For(t)
			test(t, &own)
		})
	}
}

func TestTheArchiveChangesOnlyWithTheFunctions(t *testing.T) {
	first, firstErr := os.ReadFile(deployed.Package(t))
	second, secondErr := os.ReadFile(deployed.Package(t))
	expect.NoError(t, errors.Join(firstErr, secondErr))
	if !bytes.Equal(first, second) {
		t.Error("two archives of the same source differ")
	}
	files, err := zip.NewReader(bytes.NewReader(first), int64(len(first)))
	expect.NoError(t, err)
	for _, file := range files.File {
		if strings.HasSuffix(file.Name, "_test.go") || strings.HasPrefix(file.Name, "internal/local/") ||
			strings.HasPrefix(file.Name, "internal/ui/cli/") {
			t.Errorf("the archive holds %s", file.Name)
		}
	}
}

// gated is a request whose job runs until open is called.
func gated(t *testing.T, target string) (request string, open func()) {
	gate := filepath.Join(t.TempDir(), "gate")
	request = fmt.Sprintf("image: alpine\ntargets: [%s]\nscript: until [ -e '%s' ]; do sleep 0.1; done\n", target, gate)
	return request, func() { expect.NoError(t, os.WriteFile(gate, nil, 0o600)) }
}

func running(r job.Record) bool { return r.State == api.Running }

func awaitLine(t *testing.T, f *deployed.Function, part string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !strings.Contains(f.Log.String(), part) {
			return fmt.Errorf("want %s in:\n%s", part, f.Log.Tail())
		}
		return nil
	})
}

func handOver(t *testing.T, in *deployed.Installation) {
	onBatch, openBatch := gated(t, "batch")
	onGKE, openGKE := gated(t, "gke")
	key := rand.Text() // Installations share the cluster's namespace, where a job's id names its objects.
	in.Upload("gs://chute-inbox/handed.job.yaml", onGKE+"key: "+key)
	for _, path := range []struct {
		id, first, last string
		open            func()
	}{
		{in.Submit(onBatch), "OnRequest", "WatchBatch", openBatch},
		{api.JobID("", key), "OnUpload", "WatchGKE", openGKE},
	} {
		in.Await(path.id, running)
		path.open()
		in.AwaitEnd(path.id, api.Succeeded, api.ReasonCompleted)
		awaitLine(t, in.Functions[path.first], `"jobId":"`+path.id+`","state":"Submitting"`)
		awaitLine(t, in.Functions[path.last], `"jobId":"`+path.id+`","state":"Succeeded"`)
		harness.Eventually(t, func() error {
			if len(in.Journal()[path.id]) == 0 {
				return errors.New(path.id + " was not announced")
			}
			return nil
		})
	}
}

func restart(t *testing.T, in *deployed.Installation) {
	request, open := gated(t, "batch")
	id := in.Submit(request)
	in.Await(id, running)
	for _, f := range in.Functions {
		f.Kill()
		expect.NoError(t, f.Start())
	}
	open()
	if record := in.AwaitEnd(id, api.Succeeded, api.ReasonCompleted); len(record.Attempts) != 1 {
		t.Errorf("it took %d attempts", len(record.Attempts))
	}
}

// eventarc posts a CloudEvent in binary mode.
func eventarc(t *testing.T, f *deployed.Function, kind, source, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.URL, strings.NewReader(body))
	expect.NoError(t, err)
	req.Header = http.Header{
		"Content-Type": {"application/json; charset=utf-8"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"17"},
		"Ce-Time": {"2026-01-02T03:04:05Z"}, "Ce-Type": {kind}, "Ce-Source": {source},
	}
	reply, err := http.DefaultClient.Do(req)
	expect.NoError(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusNoContent {
		t.Fatalf("the function answered %s", reply.Status)
	}
}

func eventarcMessage(t *testing.T, in *deployed.Installation) {
	message := fmt.Sprintf(
		`{"subscription": "projects/chute-local/subscriptions/eventarc-1", "message": {"messageId": "17", "publishTime": "2026-01-02T03:04:05Z", "data": %q}}`,
		base64.StdEncoding.EncodeToString([]byte("{image: alpine, key: by-eventarc, script: 'true'}")),
	)
	eventarc(
		t, in.Functions["OnRequest"], "google.cloud.pubsub.topic.v1.messagePublished",
		"//pubsub.googleapis.com/projects/chute-local/topics/lab-requests", message,
	)
	in.AwaitEnd(api.JobID("", "by-eventarc"), api.Succeeded, api.ReasonCompleted)
}

// secrecy has each job print its secret and fail, which is when a record keeps the end of a log.
func secrecy(t *testing.T, in *deployed.Installation) {
	for _, target := range []string{"batch", "gke"} {
		id := in.Submit(
			fmt.Sprintf(
				"{image: alpine, targets: [%s], secrets: {TOKEN: token}, script: 'echo $TOKEN; echo $TOKEN >&2; exit ${#TOKEN}'}",
				target,
			),
		)
		record := in.AwaitEnd(id, api.Failed, api.ReasonExitCode)
		harness.Contains(t, record.Message, strconv.Itoa(len(secret)))
		journal, err := os.ReadFile(filepath.Join(in.Dir, "events.jsonl"))
		expect.NoError(t, err)
		harness.Contains(t, string(journal), id)
		places := map[string]string{"the record": job.Encode(record), "the event": string(journal)}
		for name, f := range in.Functions {
			places[name+"'s log"] = f.Log.String()
		}
		for place, text := range places {
			if strings.Contains(text, secret) {
				t.Errorf("on %s, %s holds the secret:\n%s", target, place, text)
			}
		}
	}
}
