package sim

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/admission"
	"github.com/chutejobs/chute/internal/control/holds"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/control/packs"
	"github.com/chutejobs/chute/internal/control/pipelines"
	"github.com/chutejobs/chute/internal/control/reconcile"
	"github.com/chutejobs/chute/internal/control/resync"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// patience is how long the world has to become idle, far beyond the longest story.
const patience = stormLength + 6*time.Hour

// setup determines a run completely.
type setup struct {
	seed uint64
	// stories is the workload; if empty, the seed chooses it.
	stories []story
	stormy  bool
	// paused has an operator pause and resume something. A seed that chooses the workload may also choose that.
	paused bool
	// crashAt, counted from 1, is a point before or after a call at which its worker crashes.
	crashAt  int
	sabotage sabotage
}

// sabotage breaks something that the promises rest on, to show that the checks notice.
type sabotage struct {
	reconcileHeld, admitHeld, packHeld, hideWaiting, neverRelease                               bool
	hideFailedWrites, dropPrecondition, dropOutbox, dropDeadline                                bool
	neverAdopt, feignStop, restampEvents, dropFences                                            bool
	checkOnlyLastAttempt, trustOldOutputs, dropArrayDeadline                                    bool
	hideUnsent, hideDeletion, neverAbandon, rivalPackers, trustNotifications, announceStartLate bool
	hideUnfinished, feignSuccess, tearItems, hideEarlierJobs, neverResync                       bool
}

// world is one installation of Chute and everything around it.
type world struct {
	scheduler
	setup
	faults      faults
	crashPoints int

	store      *store
	backend    *backend
	files      *files
	announcer  *announcer
	reconciler *reconcile.Reconciler
	resyncer   *resync.Resyncer
	admitter   *admission.Admitter
	intake     *intake.Intake
	holds      *holds.Keeper
	packs      *packs.Packs
	// runs has each start of a job in a pack, by the job's id.
	runs map[string][]*memberRun

	incident *incident
	orders   []*order
	// replaced are the rejections whose ids jobs have taken.
	replaced   []*job.Record
	trace      []traceLine
	violations []violation
}

type traceLine struct {
	at     time.Duration
	worker int
	text   string
}

func (l traceLine) String() string {
	return fmt.Sprintf("%12s  w%-3d %s", l.at.Round(time.Millisecond), l.worker, l.text)
}

// simulate runs a world until it is idle, and checks it.
func simulate(cfg *config.Config, s setup) *world {
	w := newWorld(cfg, s)
	w.sabotageHolds()
	w.placeOrders()
	if s.paused || len(s.stories) == 0 && s.seed%4 == 0 {
		w.planIncident()
	}
	if w.mayPause() {
		w.after(boundRaisedAt, w.raiseBound)
	}
	w.after(w.upTo(time.Minute), w.sweepEachMinute)
	for len(w.agenda) > 0 && w.elapsed() < patience {
		w.next()
	}
	w.checkEnd()
	return w
}

func newWorld(cfg *config.Config, s setup) *world {
	w := &world{setup: s, scheduler: scheduler{rand: rand.New(rand.NewPCG(s.seed, 0)), now: epoch}}
	if s.stormy {
		w.faults = randomFaults(&w.scheduler)
	}
	w.store = &store{w: w, records: map[string]*job.Record{}, fences: map[string]time.Time{}, packKeys: map[string]string{}}
	w.backend = &backend{w: w}
	w.files = &files{w: w, inbox: map[string]string{}, written: map[api.Location]write{}, work: map[api.Location][]byte{}}
	w.runs = map[string][]*memberRun{}
	w.announcer = &announcer{w: w}
	now, log := func() time.Time { return w.now }, slog.New(slog.DiscardHandler)
	w.holds = &holds.Keeper{Store: w.store, Limits: cfg.MaxPerHour(), Now: now, Log: log}
	w.admitter = &admission.Admitter{
		Store:    w.store,
		Survey:   w.survey,
		Holds:    w.holds,
		Enqueuer: w,
		Limits:   cfg.LimitsOf,
		Now:      now,
	}
	w.packs = &packs.Packs{
		Store: w.store, Objects: workBucket{w.files}, Topics: w, Holds: w.holds,
		Retention: cfg.RetentionPeriod(), Now: now, Sleep: w.sleep, Log: log,
	}
	w.reconciler = &reconcile.Reconciler{
		Store: w.store, Backend: w.backend, Files: w.files, Events: w.announcer,
		Queues: w.admitter, Holds: w.holds, Packs: w.packs, Enqueuer: w, Retention: cfg.RetentionPeriod(), Now: now, Log: log,
		Pipelines: &pipelines.Pipelines{
			Config: cfg, Store: w.store, Objects: workBucket{w.files}, Enqueuer: w, Now: now,
			// At this pace a few jobs take several commits, and several workers.
			Pace: pipelines.Pace{JobsPerCommit: 3, CommitsPerCall: 2},
		},
	}
	w.resyncer = &resync.Resyncer{Store: w.store, Backends: w.backend, Enqueuer: w.reconciler, Log: log}
	w.intake = &intake.Intake{
		Config: cfg, Inbox: inbox, Jobs: w.reconciler, Records: w.store, Events: w.announcer, Objects: w.files,
		WorkBucket: workBucketName, Work: workBucket{w.files}, Now: now, Log: log,
	}
	return w
}

// note adds to the trace. The text must not hold a record's nonce, which is
// the one thing that the seed does not fix.
func (w *world) note(text string) {
	line := traceLine{at: w.elapsed(), text: text}
	if w.running != nil {
		line.worker = w.running.number
	}
	w.trace = append(w.trace, line)
}
