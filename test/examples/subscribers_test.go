package examples_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// hear starts a subscriber, runs a job that succeeds and then one that fails, and
// returns what the subscriber has printed once it has printed this many events.
func hear(t *testing.T, events int, subscriber ...string) string {
	t.Helper()
	env := startDev(t)
	inEnv := func(words ...string) *exec.Cmd {
		return command(t, "sh", append([]string{"-ec", `. "$0"; exec "$@"`, env}, words...)...)
	}
	cmd := inEnv(subscriber...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has signalled it.
	lines := bufio.NewScanner(stdout)
	if !lines.Scan() || lines.Text() != "listening" {
		t.Fatalf("the subscriber began with %q", lines.Text())
	}
	expectOutput(t, inEnv(chute(t), "run", "--name", "good", "--image", "alpine", "--", "true"), "Succeeded")
	expectOutput(t, inEnv(chute(t), "run", "--name", "bad", "--image", "alpine", "--detach", "--script", "exit 3"), "bad-")
	var heard []string
	for len(heard) < events && lines.Scan() {
		heard = append(heard, lines.Text())
	}
	return strings.Join(heard, "\n")
}

func TestGoSubscriber(t *testing.T) {
	program := filepath.Join(t.TempDir(), "subscriber")
	expectOutput(t, compile(program, "examples/go-subscriber"))
	heard := hear(t, 2, program)
	if !strings.Contains(heard, "Succeeded: finished with exit code 0 (event good-") ||
		!strings.Contains(heard, "Failed: failed with exit code 3 (event bad-") {
		t.Errorf("it printed:\n%s", heard)
	}
}

func TestNodeSubscriberHearsOnlyOfFailures(t *testing.T) {
	needNode(t)
	if heard := hear(
		t, 1, "node", nodeExample+"/subscriber.js",
	); !strings.Contains(
		heard,
		"ExitCode: failed with exit code 3 (event bad-",
	) {
		t.Errorf("it printed:\n%s", heard)
	}
}
