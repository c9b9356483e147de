package mounts

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/chutejobs/chute/test/expect"
)

// gcsfuseVariable gives the isolated copy of the test its gcsfuse.
const gcsfuseVariable = "CHUTE_TEST_ISOLATED_GCSFUSE"

// isolated returns the path of gcsfuse in a process that can reach only its own loopback, since gcsfuse looks
// for Google's credentials even with anonymous access. Any other process runs the test again in such a one, and
// gets ok = false. No mount or process outlives that copy.
func isolated(t *testing.T) (gcsfuse string, ok bool) {
	t.Helper()
	if gcsfuse := os.Getenv(gcsfuseVariable); gcsfuse != "" {
		startLoopback(t)
		return gcsfuse, true
	}
	gcsfuse = findGcsfuse(t)
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		lacks(t, "FUSE", err)
	}
	expect.NoError(t, device.Close())
	namespaces := []string{"--net", "--mount", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		namespaces = append(namespaces, "--map-root-user")
	}
	unshare := func(command ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "unshare", slices.Concat(namespaces, command)...)
	}
	if output, err := unshare("true").CombinedOutput(); err != nil {
		lacks(t, "`unshare` and the right to make namespaces", fmt.Errorf("%w: %s", err, output))
	}
	again := unshare(os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	again.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), gcsfuseVariable + "=" + gcsfuse}
	again.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := again.CombinedOutput()
	t.Logf("%s", output)
	expect.NoError(t, err)
	return "", false
}

// lacks skips the test, or fails it when CI is "true".
func lacks(t *testing.T, what string, cause error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s: %v", what, cause)
	}
	t.Skipf("needs %s: %v", what, cause)
}

func findGcsfuse(t *testing.T) string {
	t.Helper()
	installed, err := filepath.Abs("../../.tools/bin/gcsfuse")
	expect.NoError(t, err)
	if _, err := os.Stat(installed); err != nil {
		lacks(t, "gcsfuse, which scripts/tools.sh installs", err)
	}
	return installed
}

func startLoopback(t *testing.T) {
	t.Helper()
	interfaces, err := net.Interfaces()
	expect.NoError(t, err)
	// Some kernels give each namespace tunnel devices, which are down.
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		t.Fatalf("%s is set outside a new network namespace", gcsfuseVariable)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	expect.NoError(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	expect.NoError(t, err)
	loopback.SetUint16(unix.IFF_UP)
	expect.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}
