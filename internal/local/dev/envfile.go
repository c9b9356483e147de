package dev

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/kballard/go-shellquote"

	"github.com/chutejobs/chute/internal/gcp/discover"
)

const (
	envFile  = discover.DevEnvFile
	lockFile = discover.DevLockFile
	// URLVariable holds the address of a running installation's own server.
	URLVariable = "CHUTE_DEV_URL"
)

// lock claims the folder until unlock is called or the process dies.
func lock(ctx context.Context, dir string) (unlock func() error, err error) {
	// Environment holds the lock for an instant, so one try is not enough.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	file := flock.New(filepath.Join(dir, lockFile))
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another `chute dev` is running in %s; stop it, or choose another --dir", dir)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return file.Unlock, nil
}

// Environment returns the variables by which clients find the installation.
func (in *Installation) Environment() map[string]string {
	variables := in.Settings.Environment()
	variables[URLVariable] = in.URL
	maps.Copy(variables, in.gcloudEnvironment())
	return variables
}

func (in *Installation) writeEnv(context.Context) error {
	var script strings.Builder
	variables := in.Environment()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		script.WriteString("export " + name + "=" + shellquote.Join(variables[name]) + "\n")
	}
	in.onClose(func() error { return os.RemoveAll(in.path(envFile)) })
	return renameio.WriteFile(in.path(envFile), []byte(script.String()), 0o600)
}

// Environment reads the variables of the installation that runs in dir, or returns discover.ErrDevNotRunning.
func Environment(dir string) (map[string]string, error) { return discover.DevEnvironment(dir) }
