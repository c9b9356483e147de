//go:build release

package compat

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// firstRelease is the commit that was released with format 1.
const firstRelease = "6ae7f5b"

// release is the program of the first release, in a folder of its own.
type release struct {
	t               *testing.T
	program, folder string
}

// newRelease builds the program from the repository's history, unless .tools has it.
func newRelease(t *testing.T, config string) release {
	t.Helper()
	root, err := filepath.Abs("../..")
	expect.NoError(t, err)
	r := release{
		t,
		filepath.Join(root, ".tools", "chute-"+firstRelease),
		filepath.Dir(harness.WriteFile(t, "chute.yaml", config)),
	}
	if _, err := os.Stat(r.program); err == nil {
		return r
	}
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	if output, err := exec.CommandContext(t.Context(), "git", "-C", root, "archive", "-o", archive, firstRelease).
		CombinedOutput(); err != nil {
		t.Skipf("commit %s is not here, as in a shallow clone or a source archive: %v: %s", firstRelease, err, output)
	}
	tar(t, "-xf", archive, "-C", source)
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", r.program+".new", "./cmd/chute")
	build.Dir = source
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", firstRelease, err, output)
	}
	expect.NoError(t, os.Rename(r.program+".new", r.program))
	return r
}

func (r release) dataDir() string { return filepath.Join(r.folder, dev.DefaultDir) }

func (r release) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.program, args...)
	cmd.Dir, cmd.Env = r.folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.folder}
	return cmd
}

// run returns the output of a command that must succeed.
func (r release) run(args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := r.command(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("the released chute %s: %v\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// startDev returns once `chute dev` is ready. stop ends it as Ctrl-C does.
func (r release) startDev() (stop func()) {
	r.t.Helper()
	var output harness.Buffer
	cmd := r.command("dev")
	cmd.Stdout, cmd.Stderr = &output, &output
	expect.NoError(r.t, cmd.Start())
	stop = sync.OnceFunc(func() {
		signalErr := cmd.Process.Signal(os.Interrupt)
		waitErr := cmd.Wait()
		if err := errors.Join(signalErr, waitErr); err != nil || r.t.Failed() {
			r.t.Errorf("the released chute dev ended with %v, after:\n%s", err, output.Tail())
		}
	})
	r.t.Cleanup(stop)
	harness.Eventually(r.t, func() error {
		if _, err := dev.Environment(r.dataDir()); err != nil {
			return fmt.Errorf("%w:\n%s", err, output.Tail())
		}
		return nil
	})
	return stop
}
