// Package examples_test runs the examples as a user would, and parses every sample in the docs.
package examples_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/local/agentbuild"
	// Nothing here calls it, but the import makes a change to the program expire cached results.
	_ "github.com/chutejobs/chute/internal/ui/cli"
)

const root = "../.."

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "chute-examples"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// compile builds as `make build` does, and so finds what that has compiled.
func compile(output, folder string) *exec.Cmd {
	return exec.Command(root+"/scripts/compile.sh", runtime.GOOS+"/"+runtime.GOARCH, "-o", output, root+"/"+folder)
}

// build puts the agent beside the command, as `make build` does. The examples run with an empty home
// folder, where `chute dev` would have to fetch and compile all that the agent needs.
var build = sync.OnceValue(func() error {
	if out, err := compile(binDir, "cmd/chute").CombinedOutput(); err != nil {
		return fmt.Errorf("build chute: %w\n%s", err, out)
	}
	for _, system := range []string{runtime.GOOS, "linux"} {
		agent, err := agentbuild.Program(context.Background(), system)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(binDir, "chute-agent-"+system+"-"+runtime.GOARCH), agent, 0o700); err != nil {
			return err
		}
	}
	return nil
})

func chute(t *testing.T) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(binDir, "chute")
}

// command has none of the user's settings or credentials, and ends with the test.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// typed runs lines as in a second terminal in dir, beside the `chute dev` that wrote envFile.
func typed(t *testing.T, envFile, dir, lines string) *exec.Cmd {
	t.Helper()
	cmd := command(t, "sh", "-ec", `. "$1"; PATH=$2:$PATH; `+lines, "sh", envFile, filepath.Dir(chute(t)))
	cmd.Dir = dir
	return cmd
}

func expectOutput(t *testing.T, cmd *exec.Cmd, wants ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
}

// startDev returns the env file of a `chute dev` that is ready.
func startDev(t *testing.T, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	awaitReady(t, command(t, chute(t), append([]string{"dev", "--dir", dir}, flags...)...))
	return filepath.Join(dir, "env")
}

// awaitReady starts a command that becomes `chute dev`.
func awaitReady(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has signalled it.
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if said = append(said, lines.Text()); lines.Text() == "Chute is ready." {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return
		}
	}
	t.Fatalf("chute dev ended early:\n%s", strings.Join(said, "\n"))
}

// The output is that which the README shows.
func TestDemo(t *testing.T) {
	tmp := t.TempDir()
	cmd := command(t, root+"/scripts/demo.sh", chute(t))
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp, "CHUTE_CONFIG=/the/users/own/chute.yaml")
	shown := fencesOf(readAll(t)["README.md"], "text")[0].text
	expectOutput(t, cmd, append(slices.Collect(strings.Lines(shown)), `"type":"chute.job.v1.succeeded"`)...)
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

const nodeExample = root + "/examples/node-client"

func needNode(t *testing.T) {
	t.Helper()
	skip := t.Skipf
	if os.Getenv("CI") == "true" {
		skip = t.Fatalf
	}
	if _, err := exec.LookPath("node"); err != nil {
		skip("needs Node 20 or later: %v", err)
	}
	if _, err := os.Stat(nodeExample + "/node_modules"); err != nil {
		skip("needs `npm ci --prefix examples/node-client`")
	}
}

func TestNodeClient(t *testing.T) {
	needNode(t)
	cmd := command(t, "sh", "-ec", `. "$1"; exec node "$2"`, "sh", startDev(t), nodeExample+"/main.js")
	expectOutput(t, cmd, "received chute.job.v1.succeeded for shout-", `result {"words":4}`, "output EVERY END IS ANNOUNCED")
}
