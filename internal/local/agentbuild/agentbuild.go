// Package agentbuild finds the agent's program for `chute dev`. A release and `make build` put
// it beside the command. Otherwise it is built on first need, from the source of this very program.
package agentbuild

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/gofrs/flock"

	"github.com/chutejobs/chute/internal/job"
)

var (
	mu sync.Mutex
	// found has the programs by file name, so that a process builds each at most once.
	found = map[string][]byte{}
)

// Program returns the agent for an operating system, on this machine's architecture.
func Program(ctx context.Context, system string) ([]byte, error) {
	name := "chute-agent-" + system + "-" + runtime.GOARCH
	mu.Lock()
	defer mu.Unlock()
	if program, ok := found[name]; ok {
		return program, nil
	}
	program, err := besideCommand(name)
	if errors.Is(err, fs.ErrNotExist) {
		program, err = build(ctx, name, system)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not beside the chute command, and cannot be built: %w", name, err)
	}
	found[name] = program
	return program, nil
}

func besideCommand(name string) ([]byte, error) {
	command, err := os.Executable()
	if err == nil {
		command, err = filepath.EvalSymlinks(command)
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(filepath.Dir(command), name))
}

// build keeps the program in the user's cache. That of a checkout is brought up to date, since its source can change.
func build(ctx context.Context, name, system string) ([]byte, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	release, source := installedModule(), sourceFolder()
	folder := filepath.Join(cache, "chute", job.Digest([]byte(release+"\n"+source)))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	file := filepath.Join(folder, name)
	if program, err := os.ReadFile(file); err == nil && release != "" {
		return program, nil
	}
	if source == "" {
		if source, err = download(ctx, release, folder); err != nil {
			return nil, err
		}
	}
	// These are the flags of scripts/compile.sh, so that its work is found in the build cache.
	arguments := []string{
		"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-tags=disable_grpc_modules,grpcnotrace",
		"-o", file, "./cmd/chute-agent",
	}
	cmd := exec.CommandContext(ctx, "go", arguments...)
	cmd.Dir = source
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+system, "GOARCH="+runtime.GOARCH)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build: %w: %s", err, bytes.TrimSpace(output))
	}
	return os.ReadFile(file)
}

// installedModule returns PATH@VERSION if `go install` fetched this program, and otherwise nothing.
func installedModule() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Sum == "" {
		return ""
	}
	return info.Main.Path + "@" + info.Main.Version
}

// sourceFolder returns the checkout, or the folder of the module cache, that this program was compiled from.
// It is empty if that is unknown or gone.
func sourceFolder() string {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(file, "../../../..")
	if _, err := os.Stat(filepath.Join(root, "go.mod")); err != nil || !filepath.IsAbs(root) {
		return ""
	}
	return root
}

// download returns the folder of a module's source. It runs in dir, away from any module of the user's.
func download(ctx context.Context, module, dir string) (string, error) {
	if module == "" {
		return "", errors.New("its source is not on this machine")
	}
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir = dir
	output, err := cmd.Output()
	var answer struct{ Dir, Error string }
	decodeErr := json.Unmarshal(output, &answer)
	if err != nil {
		return "", fmt.Errorf("go mod download: %w: %s", err, answer.Error)
	}
	return answer.Dir, decodeErr
}
