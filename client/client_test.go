package client_test

import (
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/client"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func connect(t *testing.T, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(t.Context(), opts...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func submit(t *testing.T, c *client.Client, request api.Request) string {
	t.Helper()
	id, err := c.Submit(t.Context(), request)
	expect.NoError(t, err)
	return id
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = packageDir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func TestWhatAProgramLinks(t *testing.T) {
	t.Parallel()
	const internal = "github.com/chutejobs/chute/internal/"
	for dir, banned := range map[string][]string{
		".":      {"k8s.io/", internal + "local/", internal + "backend/batch", internal + "backend/gke"},
		"../api": {"k8s.io/", "google.golang.org/", "cloud.google.com/", "github.com/cloudevents/"},
	} {
		linked := goTool(t, "list", "-deps", dir)
		harness.Contains(t, linked, "github.com/chutejobs/chute/api\n")
		for name := range strings.FieldsSeq(linked) {
			for _, part := range banned {
				if strings.Contains(name, part) {
					t.Errorf("the package in %s links %s", dir, name)
				}
			}
		}
	}
}

// This test's own binary has the drivers, since it holds `chute dev`.
func TestAProgramNeedsNoDriver(t *testing.T) {
	t.Parallel()
	local := harness.Start(t, "queues: {default: {limits: {cpu: 1}}}")
	local.AwaitConfig()
	harness.Contains(t, goTool(t, "run", "./testdata/lifecycle", local.Dir),
		"array: Running\n", "second: in the queue default: needs 1 ", "listed: 2\n",
		"cancel: <nil> Cancelled\ncancel: <nil> Cancelled\n", "retry: Succeeded\n")
}

func TestNewFindsTheInstallation(t *testing.T) {
	local := harness.Start(t, "")
	id := local.Submit("{image: alpine, script: 'true'}")
	_, err := connect(t).Get(t.Context(), id)
	expectError(t, err, client.ErrNotFound) // That is the installation in ./.chute.

	for name, value := range local.Env {
		t.Setenv(name, value)
	}
	_, err = connect(t).Get(t.Context(), id)
	expect.NoError(t, err)

	_, err = client.New(t.Context(), client.WithDevDir(t.TempDir()))
	expectError(t, err, client.ErrNoInstallation)

	t.Setenv("CHUTE_PROJECT", "other")
	t.Setenv("CHUTE_INSTALLATION", "other")
	named := connect(t, client.WithProject(discover.DevProject), client.WithInstallation("chute"))
	_, err = named.Get(t.Context(), id)
	expect.NoError(t, err)
}

func TestARequestIsTheSameJobAsItsFile(t *testing.T) {
	t.Parallel()
	local := harness.Start(t, "")
	c := connect(t, client.WithDevDir(local.Dir))
	request := api.Request{
		Name: "align", Key: "s42", Image: "alpine", Script: "true && true",
		Resources: api.Resources{CPU: 500, Memory: 4 << 30}, Timeout: api.Duration(90 * time.Minute),
	}
	const file = "{name: align, key: s42, image: alpine, script: true && true, resources: {cpu: 500m, memory: 4Gi}, timeout: 90m}"
	expect.Equal(t, "the request's id", submit(t, c, request), api.JobID("align", "s42"))
	expect.Equal(t, "the file's id", local.Submit(file), api.JobID("align", "s42"))

	request.Script = "false"
	id, err := c.Submit(t.Context(), request)
	expectError(t, err, client.ErrRejected)
	rejection, err := c.Get(t.Context(), id)
	expect.NoError(t, err)
	expect.Equal(t, "the reason", rejection.Reason, api.ReasonKeyConflict)
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), connect(t)
	_, err := c.Submit(ctx, api.Request{Script: "true"})
	expectError(t, err, client.ErrRejected)
	harness.Contains(t, err.Error(), "Invalid", "image")

	running := submit(t, c, api.Request{Image: "alpine", Script: "sleep 600"})
	_, err = c.Retry(ctx, running)
	expectError(t, err, client.ErrCannotRetry)
	expectError(t, c.Cancel(ctx, running[:8]), client.ErrNotFound)
	expect.NoError(t, c.Cancel(ctx, running))

	_, err = c.Wait(ctx, "a/b")
	expectError(t, err, client.ErrNotFound)
	for want, filter := range map[string]client.Filter{"Done": {States: []api.State{"Done"}}, "negative": {Limit: -1}} {
		if _, err := c.List(ctx, filter); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("List(%+v) returned %v", filter, err)
		}
	}
}

func TestListFiltersNewestFirst(t *testing.T) {
	t.Parallel()
	c := connect(t, client.WithDevDir(harness.Start(t, "").Dir))
	run := func(script, team string) string {
		id := submit(t, c, api.Request{Image: "alpine", Script: script, Labels: map[string]string{"team": team}})
		_, err := c.Wait(t.Context(), id)
		expect.NoError(t, err)
		return id
	}
	first, second, third := run("false", "a"), run("true", "a"), run("false", "b")
	teamA, failed := map[string]string{"team": "a"}, []api.State{api.Failed}
	for name, test := range map[string]struct {
		filter client.Filter
		want   []string
	}{
		"a limit":         {client.Filter{Limit: 2}, []string{third, second}},
		"a label":         {client.Filter{Labels: teamA}, []string{second, first}},
		"label and state": {client.Filter{Labels: teamA, States: failed}, []string{first}},
		"another queue":   {client.Filter{Queue: "gpu"}, nil},
		"a rule":          {client.Filter{Rule: "thumbnails"}, nil},
	} {
		jobs, err := c.List(t.Context(), test.filter)
		expect.NoError(t, err)
		var ids []string
		for _, job := range jobs {
			ids = append(ids, job.ID)
		}
		expect.Equal(t, name, ids, test.want)
	}
}

func TestANamedSubscriptionKeepsAnEventUntilItIsHandled(t *testing.T) {
	t.Parallel()
	local, warnings := harness.Start(t, ""), new(harness.Buffer)
	c := connect(t, client.WithDevDir(local.Dir), client.WithLogger(slog.New(slog.NewTextHandler(warnings, nil))))
	events, err := c.Subscribe(t.Context(), "billing")
	expect.NoError(t, err)
	expect.NoError(t, events.Close())
	local.Publish(gcp.Completions, &pubsubpb.PubsubMessage{Data: []byte("hello")})
	id := submit(t, c, api.Request{Image: "alpine", Script: "true"})
	local.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)

	events, err = c.Subscribe(t.Context(), "billing")
	expect.NoError(t, err)
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	var heard []api.Event
	expect.NoError(t, events.Receive(ctx, func(_ context.Context, event api.Event) error {
		heard = append(heard, event)
		if len(heard) == 1 {
			return errors.New("the database is down")
		}
		stop()
		return nil
	}))
	want := local.Journal()[id][0]
	expect.Equal(t, "the deliveries", heard, []api.Event{want, want})
	harness.Contains(t, warnings.String(), "not a CloudEvent")
}

func TestWaitEndsWhenDevStops(t *testing.T) {
	t.Parallel()
	local := harness.Start(t, "")
	c := connect(t, client.WithDevDir(local.Dir))
	id := submit(t, c, api.Request{Image: "alpine", Script: "sleep 600"})
	expect.NoError(t, local.Local.Close())
	_, err := c.Wait(t.Context(), id)
	expectError(t, err, discover.ErrDevStopped)
}

func TestAPipelineHasLiveCountsAndItsJobsCanBeListed(t *testing.T) {
	t.Parallel()
	c := connect(t, client.WithDevDir(harness.Start(t, "queues: {held: {limits: {jobs: 0}}}").Dir))
	id := submit(t, c, api.Request{
		Image: "alpine", Script: "true", Each: &api.Each{Values: []string{"x"}},
		Steps: map[string]api.Step{"quick": {}, "held": {Request: api.Request{Queue: "held"}}},
	})
	quick := api.StepJobID(id, "quick", "x")
	_, err := c.Wait(t.Context(), quick)
	expect.NoError(t, err)

	pipeline, err := c.Get(t.Context(), id)
	expect.NoError(t, err)
	expect.Equal(t, "steps", pipeline.Steps,
		map[string]api.StepCounts{"quick": {Count: 1, Counts: api.Counts{Succeeded: 1}}, "held": {Count: 1}})
	jobs, err := c.List(t.Context(), client.Filter{Pipeline: id, Step: "quick"})
	expect.NoError(t, err)
	if len(jobs) != 1 || jobs[0].ID != quick {
		t.Errorf("got the jobs %v, want only %s", jobs, quick)
	}
}
