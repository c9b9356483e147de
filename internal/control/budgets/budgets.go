// Package budgets adds up what queues spend, holds those that have spent their budgets, and warns of both.
//
// A record is marked as counted in the same write that adds its cost to the ledger, and that write fails if the ledger
// or the record has changed meanwhile. So no cost is lost or added twice, however sweeps repeat, overlap or die.
package budgets

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/job"
)

// jobsPerCommit keeps a commit well within Firestore's limits.
const jobsPerCommit = 200

// Store keeps the ledger.
type Store interface {
	Ledger(ctx context.Context) (job.Ledger, error)
	// Uncounted yields the queues' records that have a cost which is not counted yet.
	Uncounted(ctx context.Context, queues []string) iter.Seq2[job.Record, error]
	// SaveLedger stores the ledger, updates its version and marks the jobs as counted, in one write.
	// It returns job.ErrConflict unless the ledger's version and each record's are the stored ones.
	SaveLedger(ctx context.Context, ledger *job.Ledger, counted []job.Record) error
}

// Holds makes new attempts wait.
type Holds interface {
	// SetOverBudget takes all the queues that are over budget, each with the message that its jobs show.
	SetOverBudget(ctx context.Context, messages map[string]string) error
}

// Notifier tells people.
type Notifier interface {
	WarnBudget(ctx context.Context, warning notifications.BudgetWarning) error
}

// Accountant holds what a review needs. Every field is required.
type Accountant struct {
	Store    Store
	Holds    Holds
	Notifier Notifier
	// Budgets has the monthly budget of each queue that has one.
	Budgets map[string]job.Microdollars
	Now     func() time.Time
	Log     *slog.Logger
}

// Review is one of Sweep's duties. While idle it costs two reads, and none without budgets.
func (a *Accountant) Review(ctx context.Context) error {
	if len(a.Budgets) == 0 {
		return a.Holds.SetOverBudget(ctx, nil)
	}
	ledger, err := a.count(ctx)
	if err != nil {
		return unlessOvertaken(err)
	}
	holdErr := a.Holds.SetOverBudget(ctx, a.overBudget(&ledger))
	warnErr := a.warn(ctx, &ledger)
	return errors.Join(holdErr, unlessOvertaken(warnErr))
}

// unlessOvertaken leaves the rest to the sweep that wrote first, or to the next.
func unlessOvertaken(err error) error {
	if errors.Is(err, job.ErrConflict) {
		return nil
	}
	return err
}

func (a *Accountant) queues() []string { return slices.Sorted(maps.Keys(a.Budgets)) }

// count brings the ledger up to date. A backlog that outlasts one sweep keeps the progress that it has made.
func (a *Accountant) count(ctx context.Context) (job.Ledger, error) {
	ledger, err := a.Store.Ledger(ctx)
	if err != nil {
		return job.Ledger{}, err
	}
	var counted []job.Record
	now, open := a.Now(), job.QueueCosts{}
	for record, err := range a.Store.Uncounted(ctx, a.queues()) {
		if err != nil {
			return job.Ledger{}, err
		}
		// To mark a record that still has work to do would make its worker's write conflict.
		if !record.State.Terminal() || !record.DueAt.IsZero() {
			open.Add(&record, now)
			continue
		}
		ledger.Counted.Add(&record, now)
		counted = append(counted, record)
		if len(counted) == jobsPerCommit {
			if err := a.Store.SaveLedger(ctx, &ledger, counted); err != nil {
				return job.Ledger{}, err
			}
			counted = nil
		}
	}
	if len(counted) == 0 && open.Equal(ledger.Open) {
		return ledger, nil
	}
	ledger.Open = open
	ledger.Counted.DropOldDays(now)
	err = a.Store.SaveLedger(ctx, &ledger, counted)
	return ledger, err
}

func (a *Accountant) overBudget(ledger *job.Ledger) map[string]string {
	now, messages := a.Now(), map[string]string{}
	for queue, budget := range a.Budgets {
		if ledger.Spent(queue, now) >= budget {
			const format = "the queue %s has spent its budget of %s for %s; waiting for the next month, or a higher budget"
			messages[queue] = fmt.Sprintf(format, queue, budget, job.MonthOf(now))
		}
	}
	return messages
}

// warn records a warning only once it is sent, so a crash repeats it and does not lose it.
func (a *Accountant) warn(ctx context.Context, ledger *job.Ledger) error {
	now := a.Now()
	for _, queue := range a.queues() {
		warning, isDue := ledger.DueWarning(queue, a.Budgets[queue], now)
		if !isDue {
			continue
		}
		notice := describe(queue, warning, ledger.Spent(queue, now))
		if err := a.Notifier.WarnBudget(ctx, notice); err != nil {
			return fmt.Errorf("warn of the budget of %s: %w", queue, err)
		}
		a.Log.WarnContext(ctx, notice.Message, "queue", queue)
		ledger.Warned[queue] = warning
		if err := a.Store.SaveLedger(ctx, ledger, nil); err != nil {
			return err
		}
	}
	return nil
}

func describe(queue string, warning job.BudgetWarning, spent job.Microdollars) notifications.BudgetWarning {
	message := fmt.Sprintf("The budget for %s is spent, so new attempts wait. Nothing is stopped.", warning.Month)
	if spent < warning.Budget {
		message = fmt.Sprintf("At least %d%% of the budget for %s is spent.", warning.Percent, warning.Month)
	}
	return notifications.BudgetWarning{
		ID:    fmt.Sprintf("budget-%s-%s-%d-%d", queue, warning.Month, warning.Budget, warning.Percent),
		Queue: queue, SpentUSD: spent.USD(), BudgetUSD: warning.Budget.USD(), Message: message,
	}
}
