package emulator

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

// asOwner makes the test binary start a group, and wait to be killed.
const asOwner = "CHUTE_TEST_AS_GROUP_OWNER"

func TestAGroupEndsWhenItsOwnerIsKilled(t *testing.T) {
	if os.Getenv(asOwner) != "" {
		group, err := newProcessGroup()
		expect.NoError(t, err)
		defer group.kill()
		// Like an emulator's script, this one has a child that would outlive it.
		script := group.command("/bin/sh", "-c", "sleep 600 & echo started; wait")
		script.Stdout = os.Stdout
		expect.NoError(t, script.Run())
		return
	}
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	owner.Env = append(owner.Environ(), asOwner+"=1")
	pipe, err := owner.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, owner.Start())
	defer func() { _ = owner.Wait() }() // It is killed.
	output := bufio.NewReader(pipe)
	line, err := output.ReadString('\n')
	expect.NoError(t, err)
	expect.Equal(t, "first line", line, "started\n")

	expect.NoError(t, owner.Process.Kill())
	// A pipe ends only when every process that held its other end has died.
	_, err = io.ReadAll(output)
	expect.NoError(t, err)
}

func TestAnEmulatorIsFoundThroughGcloudOrWhatIsMissingIsNamed(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	t.Setenv("PATH", filepath.Join(root, "bin"))
	install := func(name string) string {
		path := filepath.Join(root, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, nil, 0o700))
		return path
	}
	wantMissing := func(what string) {
		t.Helper()
		if _, err := pubSub.find(); !errors.Is(err, errNotInstalled) || !strings.Contains(err.Error(), what) {
			t.Errorf("got %v, want to hear of %q", err, what)
		}
	}
	wantMissing("Google Cloud CLI")
	expect.NoError(t, os.Mkdir(filepath.Join(root, "bin"), 0o700))
	expect.NoError(t, os.Symlink(install("sdk/bin/gcloud"), filepath.Join(root, "bin", "gcloud")))
	wantMissing("gcloud components install pubsub-emulator")
	script := install("sdk/platform/pubsub-emulator/bin/cloud-pubsub-emulator")
	wantMissing("Java")
	install("bin/java")
	found, err := pubSub.find()
	expect.NoError(t, err)
	expect.Equal(t, "script", found, script)
}
