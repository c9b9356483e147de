// Package dev runs a whole installation in one process: the production
// functions, with Google's real clients pointed at stand-ins on loopback.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/internal/local/localpubsub"
	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/spec/config"
)

// The names that every local installation has.
const (
	Project = discover.DevProject
	Inbox   = "chute-inbox"
	Results = "chute-results"
	Work    = "chute-work"
	// DefaultDir is where the command line looks for a running installation.
	DefaultDir = discover.DefaultDevDir
)

// DefaultMaxTasks allows more tasks than cores, since most trial jobs only wait.
func DefaultMaxTasks() int { return max(8, runtime.NumCPU()) }

// Options configures an installation. Dir, Runner and Log are required.
type Options struct {
	// Dir holds all that outlives the process.
	Dir string
	// ConfigFile is chute.yaml; empty means no rules and one local target.
	ConfigFile string
	Runner     runner.Runner
	// MaxTasks bounds the tasks that run at once. Zero means DefaultMaxTasks.
	MaxTasks int
	// FirestoreEmulator is the host:port of Google's emulator, to use instead of the built-in store.
	FirestoreEmulator string
	// SweepEvery is the scheduler's period. Zero means a second.
	SweepEvery time.Duration
	// Deliveries is how often an event is tried before it becomes a dead letter. Zero means 20.
	Deliveries int
	// Watch is the timing of GKE watchers. Zero means that of a deployment.
	Watch watch.Timing
	// FunctionsURL, if set, serves each function under its name in another process. The caller then calls Sweep too.
	FunctionsURL string
	// AgentAtStart installs the agent before a job needs it, and names it in Settings, for functions in another process.
	AgentAtStart bool
	Log          *slog.Logger
}

// Installation is a running local installation.
type Installation struct {
	Settings gcp.Settings
	// App has the parts as they were built at the start. A reload keeps only its clients.
	App     *app.App
	Batch   *localbatch.Server
	PubSub  *localpubsub.Server
	Storage *localstorage.Server
	// Firestore is nil while Google's emulator is in use.
	Firestore *localfirestore.Server
	// URL serves the console and takes faults.
	URL string

	opts Options
	// config is the configuration at the start, and firstReading its file.
	config       *config.Config
	firstReading reading
	// current has the parts that take new calls.
	current   atomic.Pointer[app.App]
	lastPorts ports
	uploads   *uploadMark
	// hasDeadUpload is set once Pub/Sub has given up on an upload.
	hasDeadUpload atomic.Bool
	closers       []func() error
	// functionsURL serves each function under its name.
	functionsURL string
}

// Start brings an installation up, and takes up the work that the last one in
// the folder left. Once it returns, the folder's env file is written.
func Start(ctx context.Context, opts Options) (_ *Installation, err error) {
	in := &Installation{opts: opts}
	if in.opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	in.opts.MaxTasks = cmp.Or(opts.MaxTasks, DefaultMaxTasks())
	for _, step := range []func(context.Context) error{
		in.configure, in.claimDir, in.recallPorts,
		in.startPubSub, in.startStorage, in.offerAgent, in.startFirestore, in.startBatch,
		in.startFunctions, in.catchUp, in.startScheduler, in.startControl, in.resetGcloud,
		in.savePorts, in.followConfig, in.writeEnv,
	} {
		if err := step(ctx); err != nil {
			closeErr := in.Close()
			return nil, errors.Join(err, closeErr)
		}
	}
	return in, nil
}

// Close stops everything, the last started first. Running tasks are killed, and run again at the next start.
func (in *Installation) Close() error {
	var errs []error
	for _, closer := range slices.Backward(in.closers) {
		errs = append(errs, closer())
	}
	in.closers = nil
	return errors.Join(errs...)
}

// Config returns the configuration in force.
func (in *Installation) Config() *config.Config {
	if a := in.current.Load(); a != nil {
		return a.Intake.Config
	}
	return in.config
}

func (in *Installation) onClose(closer func() error) { in.closers = append(in.closers, closer) }

func (in *Installation) path(name string) string { return filepath.Join(in.opts.Dir, name) }

func (in *Installation) configure(context.Context) error {
	in.firstReading = in.readConfigFile()
	cfg, err := app.LoadConfig(in.opts.ConfigFile, Inbox)
	if err != nil {
		return err
	}
	in.config = cfg.WithLocalTarget()
	in.Settings = gcp.Settings{Project: Project, Installation: cfg.Installation, Inbox: Inbox, Work: Work}
	if in.opts.ConfigFile != "" {
		in.Settings.ConfigFile, err = filepath.Abs(in.opts.ConfigFile)
	}
	return err
}

func (in *Installation) claimDir(ctx context.Context) error {
	if err := os.MkdirAll(in.opts.Dir, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	unlock, err := lock(ctx, in.opts.Dir)
	if err != nil {
		return err
	}
	in.onClose(unlock)
	// A killed process leaves its addresses behind.
	return os.RemoveAll(in.path(envFile))
}
