// Package agent is the program that runs first in a container: it copies files, starts commands, and says how they ended.
// A manifest gives it either one job, whose output and exit code are the container's, or a pack, of which it writes reports.
package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/objects"
	"github.com/chutejobs/chute/internal/agent/process"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/staging"
)

// agent is what a single job and a pack both need.
type agent struct {
	client   *objects.Client
	reaper   *process.Reaper
	signals  *signals
	manifest protocol.Manifest
	// folder has all that the agent writes. It is empty until makeFolder.
	folder string
}

// Run does the work of the manifest that the environment names, and returns the exit code.
// If there are arguments, they are a single job's command. A program can call Run only once.
func Run(arguments []string) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	a := &agent{reaper: process.NewReaper(), signals: catchSignals(cancel)}
	code, err := a.run(ctx, arguments)
	if a.folder != "" {
		removeFolder(a.folder)
	}
	if err == nil {
		return code
	}
	if stop, ok := errors.AsType[stopped](context.Cause(ctx)); ok {
		return 128 + int(stop.signal)
	}
	fmt.Fprintln(os.Stderr, "chute-agent:", oneLine(err.Error()))
	return cmp.Or(code, protocol.FailureCode)
}

func (a *agent) run(ctx context.Context, arguments []string) (int, error) {
	manifest := protocol.Object{URI: os.Getenv(protocol.ManifestVariable), SHA256: os.Getenv(protocol.DigestVariable)}
	if manifest.URI == "" || manifest.SHA256 == "" {
		return 0, fmt.Errorf("%s and %s must be set", protocol.ManifestVariable, protocol.DigestVariable)
	}
	var err error
	if a.client, err = objects.Connect(ctx); err != nil {
		return 0, err
	}
	if err := a.read(ctx, manifest, func(r io.Reader) error { return json.NewDecoder(r).Decode(&a.manifest) }); err != nil {
		return 0, fmt.Errorf("the manifest: %w", err)
	}
	a.client.BillingProjects = a.manifest.BillingProjects
	if a.manifest.Pack != nil {
		err := a.runPack(ctx)
		switch {
		case errors.Is(err, errNoMemory):
			return killedCode, err
		case errors.Is(err, errNoRoom):
			return protocol.NoRoomCode, err
		}
		return 0, err
	}
	return a.runSingle(ctx, arguments)
}

// read streams an object to use, and then checks its digest. So nothing that use finds counts until read has returned.
func (a *agent) read(ctx context.Context, object protocol.Object, use func(io.Reader) error) error {
	at, err := api.ParseLocation(object.URI)
	if err != nil {
		return err
	}
	content, err := a.client.Open(ctx, at, 0)
	if objects.IsRefusal(err) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	digest := sha256.New()
	useErr := use(io.TeeReader(content, digest))
	if _, err := io.Copy(digest, content); err != nil {
		return err
	}
	if found := hex.EncodeToString(digest.Sum(nil)); object.SHA256 != "" && !strings.EqualFold(found, object.SHA256) {
		return badInput(fmt.Errorf("%s has the SHA-256 %s, and not %s", at, found, object.SHA256))
	}
	return useErr
}

// badInput is for a fault of an object, which another attempt would meet too.
func badInput(err error) error {
	return &staging.Failure{Reason: protocol.InputMissing, Message: err.Error()}
}

// makeFolder makes the agent's folder, and downloads the workdir's archive into it.
func (a *agent) makeFolder(ctx context.Context) error {
	// An image may have no /tmp.
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		err = os.MkdirAll(parent, 0o777)
	}
	if err == nil {
		a.folder, err = os.MkdirTemp(parent, "chute-")
	}
	if err != nil {
		return fmt.Errorf("make a folder for the job's files (set TMPDIR to one that can be written): %w", err)
	}
	if a.manifest.Workdir == nil {
		return nil
	}
	file, err := os.Create(a.archive())
	if err != nil {
		return err
	}
	err = a.read(ctx, *a.manifest.Workdir, func(r io.Reader) error {
		_, err := io.Copy(file, r)
		return err
	})
	closeErr := file.Close()
	if err := cmp.Or(err, closeErr); err != nil {
		return fmt.Errorf("the workdir: %w", err)
	}
	return nil
}

func (a *agent) archive() string { return filepath.Join(a.folder, "workdir.tar.gz") }

// environment returns the agent's variables, with each of the additions in turn.
func environment(additions ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, assignment := range os.Environ() {
		name, value, _ := strings.Cut(assignment, "=")
		all[name] = value
	}
	delete(all, protocol.ManifestVariable)
	delete(all, protocol.DigestVariable)
	for _, addition := range additions {
		maps.Copy(all, addition)
	}
	if driver := all[protocol.DriverVariable]; driver != "" {
		for name, folder := range map[string]string{"PATH": "/bin", "LD_LIBRARY_PATH": "/lib64"} {
			all[name] = strings.TrimPrefix(all[name]+":"+driver+folder, ":")
		}
	}
	return all
}

// oneLine also bounds a message, which may quote an answer of any size.
func oneLine(message string) string {
	const limit = 2 << 10
	return strings.NewReplacer("\r", " ", "\n", " ").Replace(strings.ToValidUTF8(message[:min(len(message), limit)], ""))
}
