package sim

import (
	"context"
	"encoding/json"
	"iter"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/budgets"
	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

const (
	totalsAreTrue promise = "a queue's totals are the costs of its jobs"
	budgetWarns   promise = "a spent budget is warned of"

	// budgetRaisedAt is after the storm, so that a sweep has seen what was spent in it.
	budgetRaisedAt = stormLength + 10*time.Minute
	// smallBudget is spent by any attempt, and largeBudget by no run.
	smallBudget, largeBudget job.Microdollars = 1, 1e15
)

// books is the ledger's part of the store, with those who read and are warned of it.
type books struct {
	w       *world
	ledger  []byte
	version time.Time
	counted map[string]bool
	warned  map[string]bool
	// dropsPrecondition is a sabotage.
	dropsPrecondition bool
}

func (b *books) peek() job.Ledger {
	ledger := job.NewLedger()
	if err := json.Unmarshal(b.ledger, &ledger); err != nil {
		panic(err)
	}
	ledger.Version = b.version
	return ledger
}

func (b *books) Ledger(context.Context) (ledger job.Ledger, _ error) {
	err := b.w.call(storeService, "ledger", func() error { ledger = b.peek(); return nil })
	return ledger, err
}

func (b *books) isUncounted(r *job.Record) bool { return r.HasUncountedCost() && !b.counted[r.ID] }

func (b *books) Uncounted(_ context.Context, queues []string) iter.Seq2[job.Record, error] {
	return func(yield func(job.Record, error) bool) {
		records, err := b.w.store.query("uncounted", func(r *job.Record) bool {
			return b.isUncounted(r) && slices.Contains(queues, r.Queue)
		})
		if err != nil {
			yield(job.Record{}, err)
		}
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (b *books) SaveLedger(_ context.Context, ledger *job.Ledger, counted []job.Record) error {
	return b.w.call(storeService, "save the ledger", func() (err error) {
		if !ledger.Version.Equal(b.version) && !b.dropsPrecondition {
			return job.ErrConflict
		}
		for _, record := range counted {
			if !b.w.store.peek(record.ID).Version.Equal(record.Version) {
				return job.ErrConflict
			}
		}
		b.w.store.writes++
		b.version = epoch.Add(b.w.store.writes)
		ledger.Version = b.version
		for _, record := range counted {
			b.counted[record.ID] = true
		}
		b.ledger, err = json.Marshal(ledger)
		return err
	})
}

func (b *books) WarnBudget(_ context.Context, warning notifications.BudgetWarning) error {
	return b.w.call(eventsService, "warn "+warning.ID, func() error { b.warned[warning.Queue] = true; return nil })
}

// sweepEachMinute runs two rival reviews, until all is counted and the budgets are raised.
func (b *books) sweepEachMinute(queues []string) {
	w := b.w
	isBusy := func(r *job.Record) bool { return !r.State.Terminal() || b.isUncounted(r) }
	if w.elapsed() > budgetRaisedAt && len(w.store.find(isBusy)) == 0 {
		return
	}
	w.after(time.Minute, func() { b.sweepEachMinute(queues) })
	accountant := &budgets.Accountant{
		Store: b, Holds: w.holds, Notifier: b, Budgets: map[string]job.Microdollars{},
		Now: func() time.Time { return w.now }, Log: slog.New(slog.DiscardHandler),
	}
	for _, queue := range queues {
		accountant.Budgets[queue] = smallBudget
		if w.elapsed() > budgetRaisedAt {
			accountant.Budgets[queue] = largeBudget
		}
	}
	w.spawn(accountant.Review, func(error) {})
	w.after(w.upTo(time.Second), func() { w.spawn(accountant.Review, func(error) {}) })
	w.spawn(w.reviewPauses, func(error) {})
}

// check compares the ledger with the records of what held machines.
func (b *books) check(queues []string) {
	ledger := b.peek()
	for _, queue := range queues {
		var cost job.Microdollars
		spentEarly := false
		for _, r := range b.w.store.find(func(r *job.Record) bool { return r.Queue == queue && !r.IsMember() && !r.IsPipeline() }) {
			cost += job.ToMicrodollars(r.EstimatedCost)
			spentEarly = spentEarly || r.EstimatedCost > 0 && r.FinishedAt.Before(epoch.Add(stormLength))
		}
		if spent := ledger.Spent(queue, b.w.now); spent != cost {
			b.w.violate(totalsAreTrue, "%s has spent %d microdollars, and its jobs cost %d", queue, spent, cost)
		}
		if spentEarly && !b.warned[queue] {
			b.w.violate(budgetWarns, "nobody was told of %s", queue)
		}
	}
}

// simulateBudgets gives every queue a budget that its first attempt spends, and raises those later.
func simulateBudgets(cfg *config.Config, seed uint64, dropsPrecondition bool) *world {
	titles := []string{
		"crowd in a queue",
		"two preemptions",
		"packs in a queue",
		"pipeline in a queue",
		"array with a task retried",
	}
	told := []story{storyTitled("failure retried"), storyTitled(titles[seed%uint64(len(titles))])}
	w := newWorld(cfg, setup{seed: seed, stormy: true, stories: told})
	b := &books{
		w:                 w,
		ledger:            []byte("{}"),
		counted:           map[string]bool{},
		warned:            map[string]bool{},
		dropsPrecondition: dropsPrecondition,
	}
	w.placeOrders()
	w.after(w.upTo(time.Minute), w.sweepEachMinute)
	w.after(w.upTo(time.Minute), func() { b.sweepEachMinute(cfg.QueueNames()) })
	for len(w.agenda) > 0 && w.elapsed() < patience {
		w.next()
	}
	w.checkEnd()
	b.check(cfg.QueueNames())
	return w
}

func TestBudgetsCountEachCostOnceAndHeldJobsGoOn(t *testing.T) {
	cfg, held := parseConfig(t), 0
	wasHeld := func(r *job.Record) bool {
		return slices.ContainsFunc(r.History, func(step api.Transition) bool { return step.Reason == api.ReasonOverBudget })
	}
	for i := range max(*seedCount/10, 5) {
		w := simulateBudgets(cfg, *firstSeed+i, false)
		requirePromises(t, w, "-run "+t.Name())
		held += len(w.store.find(wasHeld))
	}
	if held == 0 {
		t.Error("no job was held")
	}
}

func TestOnlyTheLedgersPreconditionKeepsRivalSweepsTrue(t *testing.T) {
	cfg := parseConfig(t)
	for seed := uint64(1); seed <= 500; seed++ {
		w := simulateBudgets(cfg, seed, true)
		if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == totalsAreTrue }) {
			return
		}
	}
	t.Error("the totals stayed true without the precondition")
}
