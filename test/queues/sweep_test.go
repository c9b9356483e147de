package queues

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/console"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// leave stores a job as a worker would that died after its first decision. facts decide whether it is in line.
func (in installation) leave(name, fields string, facts job.Facts) string {
	in.t.Helper()
	now := app.Now()
	submission := intake.Parse("a.job.yaml", []byte(request(name, fields)), "")
	record := submission.Record(in.Local.App.Intake.Config, "nonce", now)
	record = job.Decide(record, facts, now).Record
	expect.NoError(in.t, in.Local.App.Store.Save(in.t.Context(), &record))
	return record.ID
}

// awaitFirstSweep waits for the pass with which an installation starts, as far as a client can see it.
func (in installation) awaitFirstSweep() {
	harness.Eventually(in.t, func() error {
		_, err := in.Store.Config(in.t.Context())
		return err
	})
}

func (in installation) damage(id string) {
	in.t.Helper()
	cutShort := []firestore.Update{{Path: "record", Value: `{"id":`}}
	_, err := in.Cloud.Firestore.Collection("jobs").Doc(id).Update(in.t.Context(), cutShort)
	expect.NoError(in.t, err)
}

func TestARecordThatCannotBeDecodedHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	in := start(t, "queues: {team: {limits: {jobs: 1}}}")
	holder := in.running("holder", "queue: team")
	front, next := in.inLine("front", "queue: team"), in.inLine("next", "queue: team")
	due := in.running("due", "")
	in.AwaitQuiet(gcp.Batch)
	in.damage(front)
	in.damage(due)

	in.succeed(holder)
	in.AwaitState(next, api.Running, api.ReasonStarted)

	left := in.leave("left", "", job.Facts{})
	expect.NoError(t, in.Local.App.Sweep(t.Context(), app.Now().Add(24*time.Hour)))
	in.AwaitState(left, api.Running, api.ReasonStarted)

	listed := in.Try(0, "list")
	harness.Contains(t, listed.Stdout, holder, next, left)
	harness.Contains(t, listed.Stderr, "left out: decode job "+front, "left out: decode job "+due)
	harness.Contains(t, in.Try(0, "list", "--state", "queued").Stderr, front, "No other job matches")
	harness.Contains(t, in.Try(3, "get", front).Stderr, "decode job "+front, "unexpected end of JSON")
	harness.Contains(t, in.Try(3, "wait", front).Stderr, "error: decode job "+front)

	pages := console.New(in.Client)
	for path, want := range map[string]string{
		"/": next, "/?search=front": "left out", "/jobs/" + front: "cannot be read",
	} {
		page := httptest.NewRecorder()
		pages.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		harness.Contains(t, page.Body.String(), "decode job "+front, want)
	}
}

// silentCluster takes calls and never answers them. The channel is closed at its first call.
func silentCluster(t *testing.T) (kubeconfig string, called <-chan struct{}) {
	first, over := make(chan struct{}), make(chan struct{})
	noteCall := sync.OnceFunc(func() { close(first) })
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		noteCall()
		select {
		case <-r.Context().Done():
		case <-over:
		}
	}))
	t.Cleanup(func() {
		close(over)
		server.Close()
	})
	return harness.WriteFile(t, "kubeconfig", fmt.Sprintf(`
current-context: silent
contexts: [{name: silent, context: {cluster: silent}}]
clusters: [{name: silent, cluster: {server: %q}}]`, server.URL)), first
}

func TestAClusterThatDoesNotAnswerSuspendsNoOtherDutyOfASweep(t *testing.T) {
	t.Parallel()
	kubeconfig, called := silentCluster(t)
	in := start(t, fmt.Sprintf(`
targets: [{name: batch, batch: {region: us-central1}}, {name: silent, gke: {kubeconfig: %q}}]
queues: {team: {limits: {jobs: 1}}}`, kubeconfig))
	in.awaitFirstSweep()
	var slow []string
	for i := range 20 {
		slow = append(slow, in.leave(fmt.Sprint("slow", i), "targets: [silent]", job.Facts{}))
	}
	due, waiting := in.leave("due", "", job.Facts{}), in.leave("waiting", "queue: team", job.Facts{Limited: true})

	ctx, cancel := context.WithCancel(t.Context())
	var sweep sync.WaitGroup
	defer sweep.Wait()
	defer cancel()
	sweep.Go(func() { _ = in.Local.App.Sweep(ctx, app.Now().Add(time.Minute)) })
	<-called
	in.AwaitState(due, api.Running, api.ReasonStarted)
	in.AwaitState(waiting, api.Running, api.ReasonStarted)

	records, err := in.Store.GetAll(t.Context(), slow)
	expect.NoError(t, err)
	for _, id := range slow {
		expect.Equal(t, "the reason of a job whose call has not timed out yet", records[id].Reason, api.ReasonLaunching)
	}
}
