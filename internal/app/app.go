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

	"github.com/chutejobs/chute/internal/backend"
	_ "github.com/chutejobs/chute/internal/backend/drivers" // The backends that Chute ships.
	"github.com/chutejobs/chute/internal/control/admission"
	"github.com/chutejobs/chute/internal/control/budgets"
	"github.com/chutejobs/chute/internal/control/holds"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/control/packs"
	"github.com/chutejobs/chute/internal/control/pipelines"
	"github.com/chutejobs/chute/internal/control/reconcile"
	"github.com/chutejobs/chute/internal/control/resync"
	"github.com/chutejobs/chute/internal/control/schedules"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// App is an installation's parts.
type App struct {
	Clients    *gcp.Clients
	Store      *store.Store
	Events     *topics.Publisher
	Backends   backend.Set
	Reconciler *reconcile.Reconciler
	Sweeper    *reconcile.Sweeper
	Resyncer   *resync.Resyncer
	Holds      *holds.Keeper
	Admitter   *admission.Admitter
	Packs      *packs.Packs
	Watcher    *watch.Watcher
	Intake     *intake.Intake
	Scheduler  *schedules.Scheduler
	Notifier   *notifications.Notifier
	Budgets    *budgets.Accountant
	Log        *slog.Logger
}

// New makes the parts. It does no I/O.
func New(clients *gcp.Clients, cfg *config.Config, log *slog.Logger) *App {
	a := &App{
		Clients:  clients,
		Store:    store.New(clients.Firestore).Reporting(reconcile.LogUnreadable(log)),
		Events:   topics.NewPublisher(clients),
		Backends: backend.Open(clients),
		Log:      log,
	}
	objects := gcs.New(clients.Storage).WithBilling(gcs.FixedBilling(cfg.RequesterPays))
	a.Notifier = a.newNotifier(cfg)
	a.Watcher = &watch.Watcher{
		Store:         a.Store,
		Backends:      a.Backends,
		WakePublisher: a.Events,
		Reconcile:     a.ReconcileFromCache,
		Timing:        watch.DefaultTiming(),
		Log:           log,
	}
	backends := waking{backend.WithManifests{Runner: a.Backends, Work: objects}, &watch.Waker{Watcher: a.Watcher}}
	a.Holds = &holds.Keeper{Store: a.Store, Limits: cfg.MaxPerHour(), Now: Now, Log: log}
	a.Admitter = &admission.Admitter{
		Store: a.Store, Survey: a.survey, Holds: a.Holds, Enqueuer: a.Events, Limits: cfg.LimitsOf, Now: Now, SlowLine: slowLine,
	}
	a.Packs = &packs.Packs{
		Store: a.Store, Objects: objects, Topics: a.Events, Holds: a.Holds,
		Retention: cfg.RetentionPeriod(), Now: Now, Sleep: sleep, Log: log,
	}
	a.Reconciler = &reconcile.Reconciler{
		Store: a.Store, Backend: backends, Files: objects, Events: a.Events,
		Queues: &admission.Shared{Admitter: a.Admitter}, Holds: a.Holds, Packs: a.Packs,
		Pipelines: &pipelines.Pipelines{Config: cfg, Store: a.Store, Objects: objects, Enqueuer: a.Events, Now: Now},
		Enqueuer:  a.Events, Retention: cfg.RetentionPeriod(), Now: Now, Log: log,
	}
	a.Budgets = &budgets.Accountant{
		Store: a.Store, Holds: a.Holds, Notifier: a.Notifier, Budgets: cfg.Budgets(), Now: Now, Log: log,
	}
	a.Sweeper = &reconcile.Sweeper{Reconciler: a.Reconciler, Timers: a.Store, Budget: dueJobsBudget}
	a.Resyncer = &resync.Resyncer{Store: a.Store, Backends: a.Backends, Enqueuer: a.Reconciler, Log: log}
	a.Intake = &intake.Intake{
		Config: cfg, Inbox: clients.Settings.Inbox, WorkBucket: clients.Settings.WorkBucket(),
		Jobs: a.Reconciler, Records: a.Store, Events: a.Events, Objects: objects, Work: objects, Now: Now, Log: log,
	}
	a.Scheduler = &schedules.Scheduler{Schedules: cfg.Schedules, Store: a.Store, Intake: a.Intake, Now: Now, Log: log}
	return a
}

func (a *App) survey(ctx context.Context, target job.Target) (backend.Room, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	return a.Backends.Survey(ctx, target)
}

// Now is the time as a record keeps it, so that a stored time reads back equal.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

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
