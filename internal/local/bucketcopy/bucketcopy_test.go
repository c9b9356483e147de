package bucketcopy_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

type fixture struct {
	t      *testing.T
	bucket *storage.BucketHandle
	heard  chan string
}

func start(t *testing.T, objects ...string) fixture {
	t.Helper()
	f := fixture{t: t, heard: make(chan string, 100)}
	server, err := localstorage.Start(localstorage.Options{
		Dir: t.TempDir(), Buckets: []string{"data"},
		OnFinalize: func(n localstorage.Notification) { f.heard <- n.Attributes["objectId"] },
	})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	client, err := server.Client(t.Context())
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	f.bucket = client.Bucket("data")
	for _, name := range objects {
		writer := f.bucket.Object(name).NewWriter(t.Context())
		writer.ChunkSize = 0
		_, _ = io.WriteString(writer, "same") // Close repeats the error.
		expect.NoError(t, writer.Close())
	}
	f.uploads()
	return f
}

// uploads returns the objects written since the last call, in order.
func (f fixture) uploads() (names []string) {
	for len(f.heard) > 0 {
		names = append(names, <-f.heard)
	}
	return names
}

// mount makes the calls that a kubelet or Batch makes before a task.
func (f fixture) mount() (dir string, before bucketcopy.Snapshot) {
	f.t.Helper()
	volume := bucketcopy.Volume{Mount: runner.Mount{Source: f.t.TempDir(), Target: "/out"}, Bucket: f.bucket}
	expect.NoError(f.t, volume.Fill(f.t.Context(), map[string]string{"OUT": "/out"}))
	before, err := bucketcopy.TakeSnapshot([]bucketcopy.Volume{volume})
	expect.NoError(f.t, err)
	return volume.Source, before
}

func (f fixture) run(dir, script string) {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	expect.NoError(f.t, cmd.Run())
}

func (f fixture) created(name string) time.Time {
	f.t.Helper()
	attrs, err := f.bucket.Object(name).Attrs(f.t.Context())
	expect.NoError(f.t, err)
	return attrs.Created
}

func TestAFileIsUploadedIfAndOnlyIfItWasWritten(t *testing.T) {
	t.Parallel()
	for script, want := range map[string][]string{
		"true":                    nil,
		"cat a b; chmod 600 a":    nil,
		"printf same >a":          {"a"},
		"printf s 1<>a":           {"a"},
		"cp -p a new; mv new a":   {"a"},
		"cp -p b a":               {"a"},
		"rm a; printf same >a":    {"a"},
		"printf x >new; rm new b": nil,
	} {
		f := start(t, "a", "b")
		old := f.created("a")
		dir, before := f.mount()
		f.run(dir, script)
		expect.NoError(t, before.Upload(t.Context()))
		expect.Equal(t, "uploads after "+script, f.uploads(), want)
		expect.Equal(t, "a has a new time after "+script, f.created("a").After(old), want != nil)
	}
}

func TestATaskLeavesAnothersFilesAlone(t *testing.T) {
	t.Parallel()
	f := start(t, "a", "b")
	firstDir, first := f.mount()
	secondDir, second := f.mount()
	f.run(firstDir, "echo 1 >a")
	f.run(secondDir, "echo 2 >b")
	expect.NoError(t, first.Upload(t.Context()))
	expect.NoError(t, second.Upload(t.Context()))
	expect.Equal(t, "uploads", f.uploads(), []string{"a", "b"})
}

func TestFilesArriveInTheOrderOfWriting(t *testing.T) {
	t.Parallel()
	f := start(t)
	dir, before := f.mount()
	f.run(dir, "touch z a _SUCCESS")
	now := time.Now()
	for name, written := range map[string]time.Time{"z": now.Add(-time.Second), "a": now, "_SUCCESS": now} {
		expect.NoError(t, os.Chtimes(filepath.Join(dir, name), written, written))
	}
	expect.NoError(t, before.Upload(t.Context()))
	expect.Equal(t, "uploads", f.uploads(), []string{"z", "a", "_SUCCESS"})
}

func TestAMarkerDoesNotArriveWithoutItsData(t *testing.T) {
	t.Parallel()
	f := start(t)
	dir, before := f.mount()
	f.run(dir, "touch 'no object has\nthis name' _SUCCESS")
	if err := before.Upload(t.Context()); err == nil {
		t.Error("the upload succeeded")
	}
	expect.Equal(t, "uploads", f.uploads(), nil)
}
