package mounts

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"golang.org/x/sys/unix"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// patience bounds a case, since gcsfuse repeats some failed calls without end.
const patience = time.Minute

func TestJobsOnGcsfuse(t *testing.T) {
	t.Parallel()
	gcsfuse, ok := isolated(t)
	if !ok {
		return
	}
	for _, backend := range backends {
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, gcsfuse)
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					t.Parallel()
					run := firstRun(t, backend.target, c.text())
					m.expectCase(t, c, run.Spec, backend.plan(run))
				})
			}
		})
	}
}

// A machine mounts the buckets of a local Storage with gcsfuse.
type machine struct {
	gcsfuse  string
	endpoint string
	// metadata is the address of a metadata server that has nothing.
	metadata string
	client   *storage.Client
}

func newMachine(t *testing.T, gcsfuse string) machine {
	t.Helper()
	server, err := localstorage.Start(localstorage.Options{Dir: t.TempDir(), Buckets: []string{dev.Results}})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	client, err := server.Client(t.Context())
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	makePaidBucket(t, client)
	metadata := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(metadata.Close)
	return machine{gcsfuse, "http://" + server.Addr() + "/storage/v1/", metadata.Listener.Addr().String(), client}
}

// expectCase runs a task, and judges it by Chute's own checks.
func (m machine) expectCase(t *testing.T, c fileCase, spec *job.Spec, p plan) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	c.upload(t, m.client)
	checks := gcs.New(m.client)
	expect.Equal(t, "the check of the inputs", checks.CheckInputs(ctx, spec), job.FileCheck{})

	log := new(harness.Buffer)
	task := runner.Task{Commands: p.command, Env: p.env, Scratch: t.TempDir(), Stdout: log, Stderr: log}
	for _, planned := range p.mounts {
		// The runner is not told what is read-only, so that any refusal is the mount's.
		task.Mounts = append(task.Mounts, runner.Mount{Source: m.mount(ctx, t, planned), Target: planned.path})
	}
	// The kernel stamps a touched file by a clock that lags by up to a tick.
	created := time.Now()
	harness.Eventually(t, func() error { return fileClockPassed(created) })
	code, err := runner.NewProcess().Run(ctx, task)
	t.Logf("exit code %d: %s", code, log)
	expect.NoError(t, err)

	outputs, reason := checks.CheckOutputs(ctx, spec, created), api.ReasonCompleted
	if code != 0 {
		reason = api.ReasonExitCode
	} else if outputs.Missing != "" {
		reason = api.ReasonOutputMissing
	}
	expect.Equal(t, "reason", reason, c.wantReason())
	expect.Equal(t, "trouble with the check of the outputs", outputs.Error+outputs.Warning, "")
	harness.Contains(t, log.String(), c.log)
	c.expectObjects(t, m.client)
}

func fileClockPassed(moment time.Time) error {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now); err != nil {
		return err
	}
	if !time.Unix(now.Unix()).After(moment) {
		return errors.New("the kernel's clock has not ticked")
	}
	return nil
}

// mount returns the folder that the container would see.
func (m machine) mount(ctx context.Context, t *testing.T, planned plannedMount) string {
	t.Helper()
	dir := t.TempDir()
	local := []string{
		"--foreground", "--anonymous-access", "--disable-autoconfig", "--enable-hns=false", "--custom-endpoint", m.endpoint,
	}
	cmd := exec.CommandContext(ctx, m.gcsfuse, slices.Concat(local, planned.flags, []string{planned.bucket, dir})...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GCE_METADATA_HOST=" + m.metadata}
	output, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	expect.NoError(t, cmd.Start())
	log := new(harness.Buffer)
	t.Cleanup(func() {
		_ = unix.Unmount(dir, unix.MNT_DETACH) // It may never have been mounted.
		_ = cmd.Wait()                         // The end of the test has killed it.
		if t.Failed() {
			t.Logf("gcsfuse %q:\n%s", planned.flags, log.Tail())
		}
	})
	lines := bufio.NewScanner(io.TeeReader(output, log))
	for !strings.Contains(lines.Text(), "successfully mounted") {
		if !lines.Scan() {
			t.Fatal("gcsfuse did not mount the bucket")
		}
	}
	go func() { _, _ = io.Copy(log, output) }()

	// The kubelet makes a subPath that is not there.
	seen := filepath.Join(dir, planned.subPath)
	expect.NoError(t, os.MkdirAll(seen, 0o777))
	return seen
}
