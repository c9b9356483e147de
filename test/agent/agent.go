// Package agent runs the real agent as a process, against the local Cloud Storage.
package agent

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/local/agentbuild"
	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/test/expect"
)

// Bucket is the only bucket, and PackID the id of every pack.
const (
	Bucket = "files"
	PackID = "pack-1"
)

// Machine is a place to run the agent, with a Cloud Storage of its own.
type Machine struct {
	Storage *localstorage.Server
	// Endpoint is where the agent finds Storage. Env adds to its variables, and Wrapper comes before its command line.
	Endpoint     string
	Env, Wrapper []string
	// Temp is the agent's TMPDIR.
	Temp string

	tb      testing.TB
	bucket  *storage.BucketHandle
	program string
	mu      sync.Mutex
	written []string
}

// New builds the agent, if need be.
func New(tb testing.TB) *Machine {
	tb.Helper()
	m := &Machine{tb: tb, Temp: tb.TempDir(), program: filepath.Join(tb.TempDir(), "chute-agent")}
	program, err := agentbuild.Program(tb.Context(), runtime.GOOS)
	expect.NoError(tb, err)
	// A child that is forked while the file is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(m.program, program, 0o700)
	syscall.ForkLock.RUnlock()
	expect.NoError(tb, err)
	m.Storage, err = localstorage.Start(localstorage.Options{Dir: tb.TempDir(), Buckets: []string{Bucket}, OnFinalize: m.note})
	expect.NoError(tb, err)
	client, err := m.Storage.Client(tb.Context())
	expect.NoError(tb, err)
	tb.Cleanup(func() {
		expect.NoError(tb, client.Close())
		expect.NoError(tb, m.Storage.Close())
	})
	m.bucket, m.Endpoint = client.Bucket(Bucket), "http://"+m.Storage.Addr()
	return m
}

func (m *Machine) note(n localstorage.Notification) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.written = append(m.written, n.Attributes["objectId"])
}

// Written names the objects in the order in which they were written, once for each version.
func (m *Machine) Written() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.written)
}

// URI is the address of an object.
func URI(name string) string { return "gs://" + Bucket + "/" + name }

// Files takes pairs of a variable and an object's name.
func Files(pairs ...string) map[string]protocol.File {
	files := map[string]protocol.File{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = protocol.File{URI: URI(pairs[i+1])}
	}
	return files
}

// Put writes an object.
func (m *Machine) Put(name, content string) *protocol.Object {
	m.tb.Helper()
	writer := m.bucket.Object(name).NewWriter(m.tb.Context())
	writer.ChunkSize = 0
	_, err := io.WriteString(writer, content)
	expect.NoError(m.tb, err)
	expect.NoError(m.tb, writer.Close())
	return &protocol.Object{URI: URI(name), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
}

// Get returns an object's content, and reports whether it exists.
func (m *Machine) Get(name string) (string, bool) {
	m.tb.Helper()
	reader, err := m.bucket.Object(name).NewReader(m.tb.Context())
	if errors.Is(err, storage.ErrObjectNotExist) {
		return "", false
	}
	expect.NoError(m.tb, err)
	defer reader.Close()
	content, err := io.ReadAll(reader)
	expect.NoError(m.tb, err)
	return string(content), true
}

// Pack returns a manifest whose limits no modest job meets.
func Pack(parallel int, jobs ...protocol.Job) protocol.Manifest {
	return protocol.Manifest{Jobs: jobs, Pack: &protocol.Pack{
		ID: PackID, Bucket: Bucket, Parallel: parallel, RunFor: time.Hour, Timeout: 10 * time.Minute, Memory: 1 << 30,
	}}
}

// Run is an agent that has started.
type Run struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// Exit is how an agent ended.
type Exit struct {
	Code           int
	Stdout, Stderr string
}

// Start starts the agent. The end of the test stops it.
func (m *Machine) Start(manifest protocol.Manifest, arguments ...string) *Run {
	m.tb.Helper()
	content, err := json.Marshal(manifest)
	expect.NoError(m.tb, err)
	object := m.Put("manifest.json", string(content))
	line := slices.Concat(m.Wrapper, []string{m.program}, arguments)
	run := &Run{Cmd: exec.CommandContext(m.tb.Context(), line[0], line[1:]...)}
	run.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "TMPDIR=" + m.Temp, "STORAGE_EMULATOR_HOST=" + m.Endpoint,
		protocol.ManifestVariable + "=" + object.URI, protocol.DigestVariable + "=" + object.SHA256,
	}, m.Env...)
	run.Stdout, run.Stderr = &run.stdout, &run.stderr
	run.Cancel = func() error { return run.Process.Signal(syscall.SIGTERM) }
	expect.NoError(m.tb, run.Start())
	return run
}

// Exit waits for the agent.
func (r *Run) Exit() Exit {
	_ = r.Wait() // The code says it all.
	return Exit{r.ProcessState.ExitCode(), r.stdout.String(), r.stderr.String()}
}

// Ended is a job's ending with its log.
type Ended struct {
	protocol.Ending
	Log string
}

// Endings reads the pack's reports so far, and returns the endings by job. It fails if one is repeated.
func (m *Machine) Endings() map[string]Ended {
	m.tb.Helper()
	endings := map[string]Ended{}
	for number := 0; ; number++ {
		content, exists := m.Get(protocol.ReportName(PackID, number))
		if !exists {
			return endings
		}
		if len(content) > protocol.MaxReportSize {
			m.tb.Errorf("report %d has %d bytes", number, len(content))
		}
		var report protocol.Report
		expect.NoError(m.tb, json.Unmarshal([]byte(content), &report))
		expect.Equal(m.tb, "the report's number", report.Number, number)
		log, _ := m.Get(protocol.LogName(PackID, number))
		for _, ending := range report.Endings {
			if _, repeated := endings[ending.Job]; repeated {
				m.tb.Errorf("%s is reported twice", ending.Job)
			}
			endings[ending.Job] = Ended{ending, log[ending.LogOffset:][:ending.LogLength]}
		}
	}
}
