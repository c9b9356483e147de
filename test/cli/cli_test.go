// Package cli tests the command line's manners against local installations.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func script(name, line string) string {
	return "name: " + name + "\nimage: alpine\nscript: |\n  " + line + "\n"
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	expect.NoError(t, err)
	return string(content)
}

// background runs a command until stop is called, which returns its exit code.
func background(t *testing.T, c *harness.Chute, args ...string) (output *harness.Buffer, stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	output, done := new(harness.Buffer), make(chan int, 1)
	go func() { done <- cli.Run(ctx, args, cli.Terminal{Out: output, Err: output, Env: c.Env}) }()
	return output, func() int { cancel(); return <-done }
}

func awaitMatch(t *testing.T, output *harness.Buffer, expression string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !regexp.MustCompile(expression).MatchString(output.String()) {
			return fmt.Errorf("want %s in:\n%s", expression, output)
		}
		return nil
	})
}

// onTerminal returns what a command shows on a terminal.
func onTerminal(t *testing.T, env map[string]string, args ...string) string {
	t.Helper()
	screen, terminal, err := pty.Open()
	expect.NoError(t, err)
	defer screen.Close()
	go func() {
		cli.Run(t.Context(), args, cli.Terminal{Out: terminal, Err: terminal, Env: env})
		terminal.Close()
	}()
	shown, _ := io.ReadAll(screen) // A closed terminal reads as an error.
	return string(shown)
}

func TestInitWritesFilesThatWork(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "new one")
	harness.Contains(t, harness.Command(t, nil, "init", folder).Stderr, "cd '"+folder+"'", "chute dev")
	for name, field := range map[string]string{"chute.yaml": "rules", "hello.job.yaml": "image"} {
		hint, _, _ := strings.Cut(read(t, folder, name), "\n")
		schema := read(t, folder, strings.TrimPrefix(hint, "# yaml-language-server: $schema="))
		if harness.Decode[struct{ Properties map[string]any }](t, schema).Properties[field] == nil {
			t.Errorf("the schema of %s does not know %s", name, field)
		}
	}
	c := harness.Start(t, read(t, folder, "chute.yaml"))
	id := c.Run("submit", filepath.Join(folder, "hello.job.yaml"), "--wait")
	harness.Contains(t, c.Read("gs://chute-results/hello.txt"), "hello from "+id)
	c.Run("drop", filepath.Join(folder, "sample.txt"), "gs://chute-inbox/texts/", "--wait")
	harness.Contains(t, c.Read("gs://chute-results/words/sample.count"), "10")
}

func TestInitKeepsTheUsersFiles(t *testing.T) {
	t.Parallel()
	mine := harness.WriteFile(t, "chute.yaml", "installation: mine")
	out := harness.Command(t, nil, "init", filepath.Dir(mine))
	harness.Contains(t, out.Stderr, "Kept your "+mine, "Wrote ")
	if out.Code != 0 || read(t, mine) != "installation: mine" {
		t.Errorf("exit code %d, and the file is now:\n%s", out.Code, read(t, mine))
	}
	if out := harness.Command(t, nil, "init", mine); out.Code != 1 || !strings.Contains(out.Stderr, "not a directory") {
		t.Errorf("for a file in place of the folder: %+v", out)
	}
}

func TestWaitCountsManyJobs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	bad := c.Submit(script("bad", "exit 9"))
	args := []string{"wait", bad, bad}
	for range 6 {
		args = append(args, c.Submit(script("good", "true")))
	}
	said := c.Try(1, args...).Stderr
	harness.Contains(t, said, bad+"  Failed: failed with exit code 9", "7 of 7 jobs have ended: 6 succeeded, 1 failed")
	if strings.ContainsAny(said, "\r\x1b") || strings.Contains(said, "good-") {
		t.Errorf("a pipe got a bar, or the stories of jobs that succeeded:\n%q", said)
	}
	harness.Contains(t, onTerminal(t, c.Env, args...), "\r", "/7")
}

func TestWatchTellsOfAJobThatLeavesTheList(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	output, stop := background(t, c, "list", "--watch", "--state", "running")
	id := c.Submit(script("long", "sleep 600"))
	awaitMatch(t, output, id+" +Running")
	c.Run("cancel", "long")
	awaitMatch(t, output, id+" +(Stopping|Cancelled)")
	if code := stop(); code != 130 {
		t.Errorf("the exit code is %d", code)
	}
	if lines := strings.Split(output.String(), "\n"); strings.Index(lines[0], "STATE") != strings.Index(lines[1], "Running") {
		t.Errorf("the columns do not line up:\n%s", output)
	}
}

func TestAnInterruptedRunSaysThatItsJobGoesOn(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	output, stop := background(t, c, "run", "--image", "alpine", "--min-cores", "2", "--command", "echo begun; sleep 600")
	awaitMatch(t, output, "begun")
	if code := stop(); code != 130 {
		t.Errorf("the exit code is %d", code)
	}
	id, _, _ := strings.Cut(output.String(), "\n")
	harness.Contains(t, output.String(), "`chute cancel "+id+"`")
	c.AwaitState(id, api.Running, api.ReasonStarted)
}

func TestColourIsOnlyForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.AwaitEnd(c.Submit(script("a", "true")), api.Succeeded, api.ReasonCompleted)
	harness.Contains(t, onTerminal(t, c.Env, "list"), "\x1b[32mSucceeded")
	plain := []string{c.Run("list")}
	for name, value := range map[string]string{"NO_COLOR": "1", "TERM": "dumb"} {
		env := maps.Clone(c.Env)
		env[name] = value
		plain = append(plain, onTerminal(t, env, "list"))
	}
	for _, text := range plain {
		if strings.Contains(text, "\x1b") || !strings.Contains(text, "Succeeded") {
			t.Errorf("want a list without colour, got %q", text)
		}
	}
}

func TestAJobsTextCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	const steering = "\x1b\u009b\u202e\a"
	id := c.Submit(`{image: alpine, env: {TEXT: "\e\u009b\u202e\a"}, script: 'echo "$TEXT"; exit 1'}`)
	c.AwaitEnd(id, api.Failed, api.ReasonExitCode)
	for _, args := range [][]string{{"get", id}, {"logs", id}, {"wait", id}, {"get", id, "-o=json"}, {"logs", id, "-o=json"}} {
		out := harness.Command(t, c.Env, args...)
		if text := out.Stdout + out.Stderr; strings.ContainsAny(text, steering) || !strings.Contains(text, `\u202e`) {
			t.Errorf("chute %s printed %q", args, text)
		}
	}
	if tail := harness.Decode[api.Job](t, c.Run("get", id, "-o=json")).LogTail; tail != steering+"\n" {
		t.Errorf("JSON has changed the text to %q", tail)
	}
}

func TestPrefixesAndCompletion(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	first := c.Submit(script("merge-a", "true"))
	second := c.Submit(script("merge-b", "true"))
	other := c.Submit(script("zip", "true"))
	harness.Contains(t, c.Run("get", "z"), other)
	harness.Contains(t, c.Try(1, "get", "merge").Stderr, first, second, "type more")
	harness.Contains(t, c.Run("__complete", "logs", ""), first, second, other)
	if offered := c.Run("__complete", "logs", "m"); strings.Contains(offered, other) || !strings.Contains(offered, second) {
		t.Errorf("for m it offers:\n%s", offered)
	}
	harness.Contains(t, c.Run("__complete", "list", "--state", ""), "failed\n")
	harness.Contains(t, c.Run("__complete", "run", "--size", ""), "small-gpu\n")
	harness.Contains(t, c.Run("completion", "bash"), "__start_chute")
}

func TestErrorsNameTheNextStep(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	harness.Contains(t, c.Try(1, "logs", "nothing").Stderr, "`chute list`")
	harness.Contains(t, c.Try(2, "run", "--image", "alpine", "--min-ram", "8").Stderr, "use --memory")
	harness.Contains(t, c.Try(2, "lsit").Stderr, "Did you mean", "list")
	harness.Contains(t, c.Try(3, "ui", "--port", c.Local.URL[strings.LastIndex(c.Local.URL, ":")+1:]).Stderr, "another --port")
	harness.Contains(t, harness.Command(t, nil, "ui").Stderr, "start `chute dev`")
	expect.NoError(t, c.Local.Close())
	harness.Contains(t, c.Try(3, "list").Stderr, "has stopped; start it")
}

func TestEveryCommandHasExamplesWithItsOwnFlags(t *testing.T) {
	t.Parallel()
	harness.Contains(t, harness.Command(t, nil, "--version").Stdout, "chute version ")
	var check func(*cobra.Command) error
	check = func(cmd *cobra.Command) (err error) {
		if cmd.Runnable() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			err = fmt.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, flag := range regexp.MustCompile(` --([a-z-]+)`).FindAllStringSubmatch(cmd.Example, -1) {
			if cmd.HasParent() && cmd.Runnable() && cmd.Flag(flag[1]) == nil {
				err = errors.Join(err, fmt.Errorf("an example of %s has the unknown flag --%s", cmd.CommandPath(), flag[1]))
			}
		}
		for _, sub := range cmd.Commands() {
			err = errors.Join(err, check(sub))
		}
		return err
	}
	expect.NoError(t, check(cli.Commands()))
}
