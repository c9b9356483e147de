package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestCommandsThatFollowEndWhenDevStops(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(script("long", "echo begun; sleep 600"))
	type follower struct {
		output *harness.Buffer
		code   chan int
	}
	followers := map[string]follower{}
	for command, sign := range map[string]string{
		"events": "Waiting", "wait " + id: "Running", "logs -f " + id: "begun", "list --watch": id, "ui": "http://",
		"run --image alpine -- sleep 600": "Running",
	} {
		f := follower{new(harness.Buffer), make(chan int, 1)}
		terminal := cli.Terminal{Out: f.output, Err: f.output, Env: c.Env}
		go func() { f.code <- cli.Run(t.Context(), strings.Fields(command), terminal) }()
		awaitMatch(t, f.output, sign)
		followers[command] = f
	}
	expect.NoError(t, c.Local.Close())
	for command, f := range followers {
		awaitMatch(t, f.output, "error: `chute dev` has stopped")
		expect.Equal(t, "exit code of "+command, <-f.code, 3)
	}
}

func TestLogsSayWhenOnlyTheirEndOrNothingIsThere(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(script("noisy", "seq 300; false"))
	c.AwaitEnd(id, api.Failed, api.ReasonExitCode)
	expect.Equal(t, "what is said of a whole log", c.Try(0, "logs", id).Stderr, "")
	expect.NoError(t, os.RemoveAll(filepath.Join(c.Dir, "logs")))
	out := c.Try(0, "logs", id)
	harness.Contains(t, out.Stdout, "\n300\n")
	expect.Equal(t, "warnings", strings.Count(out.Stderr, "this is only its end"), 1)
	harness.Contains(t, c.Run("logs", id, "-o", "json"), `"partial":true`)

	silent := c.AwaitEnd(c.Submit(script("silent", "true")), api.Succeeded, api.ReasonCompleted).ID
	for _, format := range []string{"text", "json"} {
		out = c.Try(0, "logs", silent, "-o", format)
		expect.Equal(t, "an empty log as "+format, out.Stdout, "")
		harness.Contains(t, out.Stderr, " output")
	}
}

func TestCheckAndDevWarnOfAChainWithoutAMarker(t *testing.T) {
	t.Parallel()
	const warning = "rule `second` matches this output of rule `first`"
	config := harness.WriteFile(t, "chute.yaml", `targets: [{name: batch, batch: {region: us-central1}}]
rules:
  - {name: first, match: "a/*", job: {image: a, outputs: {OUT: "gs://results/b/"}}}
  - {name: second, bucket: results, match: "b/*", job: {image: a}}
`)
	checked := harness.Command(t, nil, "check", config)
	expect.Equal(t, "exit code", checked.Code, 0)
	expect.Equal(t, "output", checked.Stdout, "chute\n")
	harness.Contains(t, checked.Stderr, "warning: ", "chute.yaml:3", warning)

	output, stop := background(t, new(harness.Chute), "dev", "--dir", t.TempDir(), "--config", config)
	awaitMatch(t, output, "Chute is ready")
	harness.Contains(t, output.String(), warning)
	expect.Equal(t, "exit code", stop(), 0)
}
