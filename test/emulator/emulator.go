// Package emulator runs Google's own Firestore and Pub/Sub emulators for tests.
//
// A test binary starts each at most once, on loopback, and its tests keep apart
// by project or database. An emulator ends with the binary, however that ends.
package emulator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/test/ports"
)

const (
	startTimeout = 3 * time.Minute
	// javaOptions favour a quick start over peak speed, and leave no file behind after a kill.
	javaOptions = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
)

var errNotInstalled = errors.New("not installed")

// emulator is a component of the Google Cloud CLI.
type emulator struct {
	// component is the name that `gcloud components install` takes, and the folder that it fills.
	component string
	script    string

	once sync.Once
	addr string
	err  error
	// group is kept so that the garbage collector does not close its pipe, which would end it.
	group *processGroup
}

var (
	firestore = &emulator{component: "cloud-firestore-emulator", script: "cloud_firestore_emulator"}
	pubSub    = &emulator{component: "pubsub-emulator", script: "bin/cloud-pubsub-emulator"}
)

// Firestore returns the host:port of Google's Firestore emulator, or skips the test if that is not installed.
// The emulator needs no index for any query, so only the stand-in finds a missing one.
func Firestore(tb testing.TB) string {
	tb.Helper()
	return firestore.shared(tb)
}

// PubSub returns the host:port of Google's Pub/Sub emulator, or skips the test if that is not installed.
func PubSub(tb testing.TB) string {
	tb.Helper()
	return pubSub.shared(tb)
}

func (e *emulator) shared(tb testing.TB) string {
	tb.Helper()
	script := e.require(tb)
	e.once.Do(func() {
		// An emulator takes a port and not a listener, and another program can get the port first.
		for range 3 {
			if e.err = e.start(script); e.err == nil || errors.Is(e.err, context.DeadlineExceeded) {
				return
			}
		}
	})
	if e.err != nil {
		tb.Fatalf("start %s: %v", e.component, e.err)
	}
	return e.addr
}

// require returns the path of the start script, or skips the test.
func (e *emulator) require(tb testing.TB) string {
	tb.Helper()
	script, err := e.find()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return script
}

// find looks in the installation of the gcloud on PATH. It does not run gcloud, which would use the network.
func (e *emulator) find() (string, error) {
	gcloud, err := exec.LookPath("gcloud")
	if err != nil {
		return "", fmt.Errorf("the Google Cloud CLI, which brings %s, is %w", e.component, errNotInstalled)
	}
	gcloud, err = filepath.EvalSymlinks(gcloud)
	if err != nil {
		return "", err
	}
	script := filepath.Join(filepath.Dir(gcloud), "..", "platform", e.component, e.script)
	if _, err := os.Stat(script); err != nil {
		return "", fmt.Errorf("%[1]s is %[2]w: run `gcloud components install %[1]s`", e.component, errNotInstalled)
	}
	if _, err := exec.LookPath("java"); err != nil {
		return "", fmt.Errorf("%s needs Java, which is %w", e.component, errNotInstalled)
	}
	return script, nil
}

func (e *emulator) start(script string) error {
	addr, err := ports.Free()
	if err != nil {
		return err
	}
	group, err := newProcessGroup()
	if err != nil {
		return err
	}
	var output cappedBuffer
	cmd := group.command(script, "--host="+addr.IP.String(), "--port="+strconv.Itoa(addr.Port))
	cmd.Env = append(cmd.Environ(), "JAVA_TOOL_OPTIONS="+javaOptions)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		group.kill()
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		cancel()
	}()
	if err := awaitListener(ctx, addr.String()); err != nil {
		group.kill()
		return fmt.Errorf("wait for its port: %w; it ended with %w:\n%s", err, <-exited, output.text.String())
	}
	e.addr, e.group = addr.String(), group
	return nil
}

func awaitListener(ctx context.Context, addr string) error {
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr); err == nil {
			return conn.Close()
		}
	}
}

// cappedBuffer keeps the start of an emulator's output, which is what explains a failed start.
type cappedBuffer struct{ text bytes.Buffer }

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.text.Len() < 16<<10 {
		b.text.Write(data)
	}
	return len(data), nil
}
