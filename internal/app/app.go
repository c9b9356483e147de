// Package app wires Chute's parts to one installation's clients. The deployed
// functions, local mode and the command line all start from it.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/chutejobs/chute/internal/admit"
	"github.com/chutejobs/chute/internal/backend"
	_ "github.com/chutejobs/chute/internal/backend/drivers" // The backends that Chute ships.
	"github.com/chutejobs/chute/internal/cloud"
	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/events"
	"github.com/chutejobs/chute/internal/files"
	"github.com/chutejobs/chute/internal/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/pause"
	"github.com/chutejobs/chute/internal/reconcile"
	"github.com/chutejobs/chute/internal/rule"
	"github.com/chutejobs/chute/internal/store"
	"github.com/chutejobs/chute/internal/watch"
)

// App is an installation's parts.
type App struct {
	Clients    *cloud.Clients
	Store      *store.Store
	Events     *events.Publisher
	Backends   backend.Set
	Reconciler *reconcile.Reconciler
	Sweeper    *reconcile.Sweeper
	Pauses     *pause.Guard
	Admitter   *admit.Admitter
	Watcher    *watch.Watcher
	Intake     *intake.Intake
	Log        *slog.Logger
}

// New makes the parts. It does no I/O.
func New(clients *cloud.Clients, cfg *config.Config, log *slog.Logger) *App {
	a := &App{
		Clients:  clients,
		Store:    store.New(clients.Firestore).Reporting(reconcile.LogUnreadable(log)),
		Events:   events.NewPublisher(clients),
		Backends: backend.Open(clients),
		Log:      log,
	}
	objects := files.New(clients.Storage).WithBilling(files.FixedBilling(cfg.RequesterPays))
	a.Watcher = &watch.Watcher{Store: a.Store, Clusters: a.Backends, Alarm: a.Events, Look: a.lookThroughMirror, Timing: watch.DefaultTiming(), Log: log}
	backends := waking{a.Backends, &watch.Waker{Watcher: a.Watcher}}
	a.Pauses = &pause.Guard{Store: a.Store, Limits: cfg.MaxPerHour(), Now: Now, Log: log}
	a.Admitter = &admit.Admitter{
		Store: a.Store, Survey: a.survey, Launcher: a.Events, Limits: cfg.LimitsOf, Now: Now, SlowLine: slowLine,
	}
	a.Reconciler = &reconcile.Reconciler{
		Store: a.Store, Backend: backends, Files: objects, Events: a.Events,
		Queues: &admit.Shared{Admitter: a.Admitter}, Pauses: a.Pauses, Helpers: a.Events, Now: Now, Log: log,
	}
	a.Sweeper = &reconcile.Sweeper{Reconciler: a.Reconciler, Timers: a.Store, Budget: dueJobsBudget}
	a.Intake = &intake.Intake{
		Config: cfg, Inbox: clients.Settings.Inbox,
		Jobs: a.Reconciler, Records: a.Store, Events: a.Events, Objects: objects, Now: Now, Log: log,
	}
	return a
}

func (a *App) survey(ctx context.Context, target job.Target) (backend.Room, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	return a.Backends.Survey(ctx, target)
}

// Now is the time as a record keeps it, so that a stored time reads back equal.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// LoadConfig reads and checks chute.yaml. An empty path gives the empty configuration.
func LoadConfig(path, inbox string) (*config.Config, error) {
	var (
		data []byte
		err  error
	)
	if path != "" {
		if data, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("read the configuration: %w", err)
		}
	}
	cfg, err := config.Parse(path, data)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	// A job keeps these paths, and is followed from other folders too.
	for _, target := range cfg.Targets {
		target.Settings.AnchorPaths(folder)
	}
	return cfg, rule.CheckLoops(cfg, inbox)
}
