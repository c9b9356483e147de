package discover

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/gofrs/flock"
	"github.com/kballard/go-shellquote"

	"github.com/chutejobs/chute/internal/gcp"
)

// The names by which a `chute dev` is found.
const (
	DevProject    = "chute-local"
	DefaultDevDir = ".chute"
	// DevEnvFile, in the data folder, is a shell script that exports the variables.
	DevEnvFile = "env"
	// DevLockFile, in the data folder, is locked while `chute dev` runs.
	DevLockFile = "lock"
)

const devCheckEvery = 500 * time.Millisecond

var (
	// ErrDevNotRunning means that no installation runs in a folder.
	ErrDevNotRunning = errors.New("no `chute dev` is running")
	// ErrDevStopped means that `chute dev` stopped while it was in use.
	ErrDevStopped = errors.New("`chute dev` has stopped; start it again, and its unfinished jobs go on")
)

// nearestDevDir finds the data folder from a subfolder, as Git finds a repository. It passes over another
// user's in a parent, such as /tmp, which would get this user's requests and code.
func nearestDevDir() string {
	folder, err := os.Getwd()
	if _, statErr := os.Stat(DefaultDevDir); err != nil || statErr == nil {
		return DefaultDevDir
	}
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		dir := filepath.Join(folder, DefaultDevDir)
		if info, err := os.Lstat(dir); err == nil && isOwn(info) {
			return dir
		}
	}
	return DefaultDevDir
}

// DevEnvironment reads the variables of the installation that runs in dir, or returns ErrDevNotRunning.
func DevEnvironment(dir string) (map[string]string, error) {
	script, err := os.ReadFile(filepath.Join(dir, DevEnvFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, ErrDevNotRunning
	} else if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, DevLockFile))
	free, err := lock.TryRLock()
	if err != nil {
		return nil, err
	}
	if free {
		err := lock.Unlock()
		return nil, errors.Join(ErrDevNotRunning, err)
	}
	words, err := shellquote.Split(string(script))
	return env.ToMap(words), err
}

// checkDev fails at once for a stopped `chute dev`, which Google's clients would retry for a minute.
func checkDev(ctx context.Context, settings gcp.Settings) error {
	const source = "`source " + DefaultDevDir + "/" + DevEnvFile + "`"
	if settings.Emulators.PubSub == "" {
		if settings.Project == DevProject {
			return fmt.Errorf("%s is the project of `chute dev`, but its addresses are not set; run %s", DevProject, source)
		}
		return nil
	}
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", settings.Emulators.PubSub)
	if err != nil {
		const stopped = "the `chute dev` that this shell's variables name has stopped"
		return fmt.Errorf("%s; start it, then run %s again: %w", stopped, source, err)
	}
	return conn.Close()
}

// DevStopped reports whether the settings name a `chute dev` that no longer listens.
func DevStopped(ctx context.Context, settings gcp.Settings) bool {
	return errors.Is(checkDev(ctx, settings), syscall.ECONNREFUSED)
}

// WhileDevRuns calls body, and ends it with ErrDevStopped if the settings name a `chute dev` that stops.
// Google's clients would go on retrying, though the next `chute dev` has other ports.
func WhileDevRuns(ctx context.Context, settings gcp.Settings, body func(context.Context) error) error {
	if settings.Emulators.PubSub == "" {
		return body(ctx)
	}
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ticks := time.Tick(devCheckEvery); watched.Err() == nil; <-ticks {
			if DevStopped(ctx, settings) {
				cancel(ErrDevStopped)
			}
		}
	}()
	err := body(watched)
	if errors.Is(context.Cause(watched), ErrDevStopped) {
		return ErrDevStopped
	}
	return err
}
