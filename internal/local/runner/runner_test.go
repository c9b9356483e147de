package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

// patience bounds a wait that only a bug makes long.
const patience = 30 * time.Second

// TestMain lets the test binary act as the other processes that tests need.
func TestMain(m *testing.M) {
	switch os.Getenv("RUNNER_TEST_ROLE") {
	case "parent":
		fmt.Fprintln(os.Stderr, playParent(os.Args[1], os.Args[2]))
	case "stray":
		if _, err := syscall.Setsid(); err == nil {
			fmt.Println("ready")
			time.Sleep(2 * patience)
		}
	default:
		m.Run()
	}
}

func playParent(kind, encoded string) (err error) {
	task := runner.Task{}
	if err := json.Unmarshal([]byte(encoded), &task); err != nil {
		return err
	}
	task.Stdout, task.Stderr = os.Stdout, os.Stderr
	var r runner.Runner = runner.NewProcess()
	if kind == "container" {
		if r, err = runner.NewContainer(context.Background(), nil); err != nil {
			return err
		}
	}
	_, err = r.Run(context.Background(), task)
	return err
}

// startParent runs task under another process, and returns a function that sends it SIGKILL.
func startParent(t *testing.T, kind string, task runner.Task, env []string) (kill func()) {
	t.Helper()
	encoded, err := json.Marshal(task)
	expect.NoError(t, err)
	parent := exec.CommandContext(t.Context(), self(t), kind, string(encoded))
	parent.Env, parent.Stderr = append([]string{"RUNNER_TEST_ROLE=parent"}, env...), os.Stderr
	expect.NoError(t, parent.Start())
	return func() {
		expect.NoError(t, parent.Process.Kill())
		_ = parent.Wait()
	}
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	expect.NoError(t, err)
	return path
}

type result struct {
	Code           int
	Stdout, Stderr string
}

func run(t *testing.T, r runner.Runner, task runner.Task) result {
	t.Helper()
	var stdout, stderr strings.Builder
	task.Stdout, task.Stderr = &stdout, &stderr
	code, err := r.Run(t.Context(), task)
	expect.NoError(t, err)
	return result{code, stdout.String(), stderr.String()}
}

// start runs task in the background, and returns a function that cancels it and waits.
func start(t *testing.T, r runner.Runner, task runner.Task) (cancel func() error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	task.Stdout, task.Stderr = os.Stderr, os.Stderr
	done := make(chan error, 1)
	go func() {
		_, err := r.Run(ctx, task)
		done <- err
	}()
	return func() error {
		stop()
		return <-done
	}
}

// A lifeline is a named pipe that a task's processes hold open, so that it ends with the last of them.
type lifeline struct {
	path         string
	reader, hold *os.File
}

func newLifeline(t *testing.T) lifeline {
	t.Helper()
	l := lifeline{path: t.TempDir() + "/lifeline"}
	expect.NoError(t, syscall.Mkfifo(l.path, 0o600))
	var err error
	l.reader, err = os.OpenFile(l.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = l.reader.Close() })
	l.hold, err = os.OpenFile(l.path, os.O_WRONLY, 0) // Or it would end before the task opens it.
	expect.NoError(t, err)
	if l.reader.SetReadDeadline(time.Now().Add(patience)) != nil {
		expect.NoError(t, syscall.SetNonblock(int(l.reader.Fd()), false)) // macOS cannot poll a named pipe.
	}
	return l
}

func (l lifeline) awaitReady(t *testing.T) {
	t.Helper()
	if _, err := l.reader.Read(make([]byte, 64)); err != nil {
		t.Fatalf("the task did not get ready: %v", err)
	}
	expect.NoError(t, l.hold.Close())
}

func (l lifeline) awaitEnd(t *testing.T) {
	t.Helper()
	if _, err := l.reader.WriteTo(new(strings.Builder)); err != nil {
		t.Fatalf("a process of the task is still alive: %v", err)
	}
}
