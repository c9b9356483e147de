package runner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

func script(t *testing.T, text string) runner.Task {
	t.Helper()
	return runner.Task{Entrypoint: "sh", Commands: []string{"-c", text}, Scratch: t.TempDir()}
}

func TestProcessExitCodes(t *testing.T) {
	t.Parallel()
	plain := filepath.Join(t.TempDir(), "plain")
	expect.NoError(t, os.WriteFile(plain, nil, 0o600))
	for name, tc := range map[string]struct {
		argv []string
		want result
	}{
		"success":            {[]string{"echo", "$HOME", "a b"}, result{0, "$HOME a b\n", ""}},
		"failure":            {[]string{"sh", "-c", "echo out; echo err >&2; exit 3"}, result{3, "out\n", "err\n"}},
		"signal":             {[]string{"sh", "-c", "kill -s KILL $$"}, result{Code: 137}},
		"signal to a group":  {[]string{"sh", "-c", "kill -s TERM 0"}, result{Code: 143}},
		"command not found":  {[]string{"no-such"}, result{127, "", "cannot run \"no-such\" on this machine: file does not exist\n"}},
		"path not found":     {[]string{"./no-such"}, result{127, "", "cannot run \"./no-such\" on this machine: no such file or directory\n"}},
		"not executable":     {[]string{plain}, result{126, "", "cannot run \"" + plain + "\" on this machine: permission denied\n"}},
		"nothing to be read": {[]string{"cat"}, result{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := run(t, runner.NewProcess(), runner.Task{Commands: tc.argv, Scratch: t.TempDir()})
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("Run(%q) (-want +got):\n%s", tc.argv, diff)
			}
		})
	}
}

func TestProcessNeedsACommand(t *testing.T) {
	t.Parallel()
	_, err := runner.NewProcess().Run(t.Context(), runner.Task{Image: "python", Scratch: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "--runner container") {
		t.Errorf("Run() = %v, want advice to use the container runner", err)
	}
}

func TestProcessSeesOnlyItsOwnVariablesWithMountsRewritten(t *testing.T) {
	t.Setenv("SECRET", "of the parent")
	scratch := t.TempDir()
	got := run(t, runner.NewProcess(), runner.Task{
		Commands: []string{"env"},
		Scratch:  scratch,
		Mounts:   []runner.Mount{{Source: "/host/in", Target: "/mnt/in"}},
		Env: map[string]string{
			"A_FILE": "/mnt/in/a b.txt", "B_FOLDER": "/mnt/in/", "C_MOUNT": "/mnt/in",
			"D_BESIDE": "/mnt/input", "E_OUTSIDE": "/mnt/in/../x",
		},
	})
	want := []string{
		"A_FILE=/host/in/a b.txt", "B_FOLDER=/host/in/", "C_MOUNT=/host/in", "D_BESIDE=/mnt/input", "E_OUTSIDE=/mnt/in/../x",
		"HOME=" + scratch + "/home", "PATH=" + os.Getenv("PATH"), "TMPDIR=" + scratch + "/tmp", "",
	}
	if diff := cmp.Diff(want, strings.Split(got.Stdout, "\n")); diff != "" {
		t.Errorf("environment (-want +got):\n%s", diff)
	}
}

// family starts a child in its process group and one that leaves it, and then runs last.
// Its descriptor 3 reads from $GATE.
func family(t *testing.T, last string) (runner.Task, lifeline) {
	t.Helper()
	line := newLifeline(t)
	task := script(t, `trap '' TERM; exec 3<"$GATE" >"$LINE"; env -i sleep 60 & RUNNER_TEST_ROLE=stray "$SELF" & `+last)
	task.Env = map[string]string{"LINE": line.path, "SELF": self(t), "GATE": os.DevNull}
	return task, line
}

func TestProcessChildrenEndWithTheTask(t *testing.T) {
	t.Parallel()
	gate := newLifeline(t)
	task, line := family(t, "cat <&3")
	task.Env["GATE"] = gate.path
	cancel := start(t, runner.NewProcess(), task)
	line.awaitReady(t)
	expect.NoError(t, gate.hold.Close())
	line.awaitEnd(t)
	expect.NoError(t, cancel())
}

func TestProcessChildrenEndOnCancel(t *testing.T) {
	t.Parallel()
	task, line := family(t, "wait")
	cancel := start(t, runner.NewProcess(), task)
	line.awaitReady(t)
	if err := cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("Run() = %v, want %v", err, context.Canceled)
	}
	line.awaitEnd(t)
}

func TestProcessChildrenEndWhenTheParentIsKilled(t *testing.T) {
	t.Parallel()
	task, line := family(t, "wait")
	kill := startParent(t, "process", task, os.Environ())
	line.awaitReady(t)
	kill()
	line.awaitEnd(t)
}

func TestProcessCleanUpSparesOtherTasks(t *testing.T) {
	t.Parallel()
	task, line := family(t, "wait")
	cancel := start(t, runner.NewProcess(), task)
	line.awaitReady(t)
	run(t, runner.NewProcess(), script(t, "true"))
	if err := cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("Run() = %v, want it still running until %v", err, context.Canceled)
	}
}
