package runner_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/local/runner/containertest"
	"github.com/chutejobs/chute/test/expect"
)

type engine struct {
	*runner.Container
	image string
	env   []string
}

func newEngine(t *testing.T) engine {
	t.Helper()
	image, env := containertest.Setup(t)
	env = append(append(os.Environ(), "https_proxy=http://proxy.invalid"), env...)
	container, err := runner.NewContainer(t.Context(), env)
	expect.NoError(t, err)
	return engine{container, image, env}
}

func (e engine) script(t *testing.T, text string) runner.Task {
	t.Helper()
	task := script(t, text)
	task.Image = e.image
	return task
}

// sleeper returns a task that ignores SIGTERM.
func (e engine) sleeper(t *testing.T) (runner.Task, lifeline) {
	t.Helper()
	line := newLifeline(t)
	task := e.script(t, "trap '' TERM; exec >/line; echo ready; sleep 60")
	task.Mounts = []runner.Mount{{Source: line.path, Target: "/line"}}
	return task, line
}

func (e engine) containers(t *testing.T) string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "podman", "ps", "--all", "--quiet")
	list.Env = e.env
	out, err := list.Output()
	expect.NoError(t, err)
	return string(out)
}

func TestContainerResults(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	for name, tc := range map[string]struct {
		task runner.Task
		want result // Stderr is a part of it.
	}{
		"the image's command": {runner.Task{Image: e.image}, result{0, "default command\n", ""}},
		"exit code":           {e.script(t, "echo out; echo err >&2; exit 3"), result{3, "out\n", "err\n"}},
		"command not found":   {runner.Task{Image: e.image, Entrypoint: "no-such"}, result{127, "", "no-such"}},
		"missing image":       {runner.Task{Image: "localhost/no-such:1"}, result{125, "", "no-such"}},
		"memory limit":        {runner.Task{Image: e.image, MemoryMiB: 16, Scratch: t.TempDir(), Commands: strings.Fields("dd if=/dev/zero of=/dev/null bs=64M count=1")}, result{Code: 137}},
		"only its variables": {
			runner.Task{Image: e.image, Env: map[string]string{"A": "1\n=,2"}, Commands: []string{"sh", "-c", `echo "$A$https_proxy"`}},
			result{0, "1\n=,2\n", ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := run(t, e, tc.task)
			if strings.Contains(got.Stderr, tc.want.Stderr) {
				tc.want.Stderr = got.Stderr
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("Run() (-want +got):\n%s", diff)
			}
		})
	}
}

func TestContainerMounts(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	in, out := filepath.Join(t.TempDir(), `a, "b":c`), t.TempDir()
	expect.NoError(t, os.Mkdir(in, 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(in, "file"), []byte("content"), 0o600))
	task := e.script(t, "cp /in/file /out/copy && touch /in/new")
	task.Mounts = []runner.Mount{{Source: in, Target: "/in", ReadOnly: true}, {Source: out, Target: "/out"}}
	if got := run(t, e, task); got.Code != 1 || !strings.Contains(got.Stderr, "Read-only file system") {
		t.Errorf("Run() = %+v, want the write to /in refused", got)
	}
	if got, err := os.ReadFile(filepath.Join(out, "copy")); string(got) != "content" {
		t.Errorf("the output is %q, %v; want the input's content", got, err)
	}
	if left := e.containers(t); left != "" {
		t.Errorf("containers left: %s", left)
	}
}

func TestContainerIsRemovedOnCancel(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	task, line := e.sleeper(t)
	cancel := start(t, e, task)
	line.awaitReady(t)
	if err := cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("Run() = %v, want %v", err, context.Canceled)
	}
	if left := e.containers(t); left != "" {
		t.Errorf("containers left: %s", left)
	}
	line.awaitEnd(t)
}

func TestContainerIsRemovedWhenTheParentIsKilled(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	task, line := e.sleeper(t)
	kill := startParent(t, "container", task, e.env)
	line.awaitReady(t)
	kill()
	line.awaitEnd(t)
	for deadline := time.Now().Add(patience); e.containers(t) != ""; {
		if time.Now().After(deadline) {
			t.Fatal("the container was not removed")
		}
	}
}

func TestContainerNeedsAnEngine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := runner.NewContainer(t.Context(), nil); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("NewContainer() = %v, want %v", err, exec.ErrNotFound)
	}
}
