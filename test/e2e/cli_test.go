package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/harness"
)

func TestTheCommandsFollowAJobFromSubmitToCancel(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Run(
		"submit",
		harness.WriteFile(t, "a.yaml", script(`printf 'hello \033[2J\n'; sleep 600`)+"name: Long Run\nlabels: {team: a}"),
	)
	if !api.IsJobID(id) {
		t.Fatalf("standard output is %q, want the id alone", id)
	}
	c.AwaitState(id, api.Running, api.ReasonStarted)
	harness.Contains(t, c.Run("get", "long-r"), id, "Running", "team=a")
	harness.Contains(t, c.Run("list", "--state", "running", "-l", "team=a"), id)
	if listed := harness.Decode[[]api.Job](t, c.Run("list", "-l", "team=b", "-o", "json")); len(listed) > 0 {
		t.Errorf("another team's list has %+v", listed)
	}
	harness.Contains(t, c.Try(4, "wait", id, "--timeout", "50ms").Stderr, "they go on")
	harness.Contains(t, c.Try(4, "wait", "--queue", "default", "--timeout", "1ns").Stderr, "they go on")
	harness.Eventually(t, func() error {
		if logs := c.Run("logs", id); logs != `hello \x1b[2J` {
			return fmt.Errorf("the logs are %q", logs)
		}
		return nil
	})

	c.Run("cancel", "--label", "team=a")
	harness.Contains(t, c.Try(1, "wait", id).Stderr, "cancelled on request")
	if got := harness.Decode[api.Job](
		t,
		c.Run("get", id, "-o", "json"),
	); got.State != api.Cancelled ||
		got.Attempts[0].FinishedAt.IsZero() {
		t.Errorf("the job is %+v", got)
	}
}

func TestDropUploadsJobFilesLastAndWaits(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	request := harness.WriteFile(t, "a.job.yaml", script(`cat "$CHUTE_PAYLOAD/z.txt"`))
	id := c.Run("drop", request, harness.WriteFile(t, "z.txt", "payload\n"), "gs://chute-inbox/run/", "--wait")
	if logs := c.Run("logs", "-f", id); logs != "payload" {
		t.Errorf("the logs are %q", logs)
	}
}

func TestEventsPrintsCloudEvents(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	var stdout, stderr harness.Buffer
	done := make(chan int)
	go func() {
		done <- cli.Run(t.Context(), []string{"events", "--count=1", "-o=json"}, cli.Terminal{Out: &stdout, Err: &stderr, Env: c.Env})
	}()
	awaitText(t, &stderr, "Waiting")
	id := c.Submit(script("true"))
	if code := <-done; code != 0 || harness.Decode[api.Event](t, stdout.String()).Subject != id {
		t.Errorf("exit code %d after:\n%s%s", code, &stdout, &stderr)
	}
}

func TestErrorsSayWhatToDoNext(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	bad := harness.WriteFile(t, "bad.yaml", "image: alpine\ntimout: 1h\nenv: {1A: x}")
	for name, test := range map[string]struct {
		args []string
		code int
		says []string
	}{
		"a rejection":        {[]string{"submit", bad}, 1, []string{"bad.yaml:2", "did you mean `timeout`?"}},
		"every fault":        {[]string{"plan", bad}, 1, []string{"bad.yaml:2", "bad.yaml:3"}},
		"a missing file":     {[]string{"submit", filepath.Join(t.TempDir(), "none.yaml")}, 1, []string{"none.yaml"}},
		"an unknown job":     {[]string{"get", "nothing"}, 1, []string{"no such job"}},
		"an unknown flag":    {[]string{"list", "--colour"}, 2, []string{"chute list --help"}},
		"an unknown state":   {[]string{"list", "--state", "done"}, 2, []string{"Succeeded"}},
		"nothing to cancel":  {[]string{"cancel"}, 2, []string{"--state"}},
		"no place to upload": {[]string{"drop", bad, "inbox"}, 2, []string{"gs://BUCKET"}},
	} {
		t.Run(name, func(t *testing.T) {
			out := c.For(t).Try(test.code, test.args...)
			harness.Contains(t, out.Stderr, test.says...)
			if strings.TrimSpace(out.Stdout) != "" {
				t.Errorf("standard output is %q", out.Stdout)
			}
		})
	}
	harness.Contains(t, harness.Command(t, map[string]string{}, "list").Stderr, "start `chute dev`")
}
