package job

import (
	"maps"
	"strings"
	"time"
)

// DailyCosts has an amount for each day in UTC, written as 2026-03-01.
type DailyCosts map[string]Microdollars

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// MonthOf names the calendar month in UTC, as 2026-03.
func MonthOf(t time.Time) string { return t.UTC().Format("2006-01") }

// InMonth sums the days of the month that has the given time.
func (d DailyCosts) InMonth(t time.Time) (sum Microdollars) {
	for day, cost := range d {
		if strings.HasPrefix(day, MonthOf(t)) {
			sum += cost
		}
	}
	return sum
}

// QueueCosts has the daily costs of queues, by name.
type QueueCosts map[string]DailyCosts

// Add adds what a record has cost so far to its queue.
func (q QueueCosts) Add(r *Record, now time.Time) {
	for day, cost := range r.CostByDay(now) {
		if q[r.Queue] == nil {
			q[r.Queue] = DailyCosts{}
		}
		q[r.Queue][day] += cost
	}
}

// Equal reports whether both have the same amounts.
func (q QueueCosts) Equal(other QueueCosts) bool { return maps.EqualFunc(q, other, maps.Equal) }

// DropOldDays keeps only the month of the given time and the one before it.
func (q QueueCosts) DropOldDays(now time.Time) {
	year, month, _ := now.UTC().Date()
	first := dayOf(time.Date(year, month-1, 1, 0, 0, 0, 0, time.UTC))
	for queue, days := range q {
		maps.DeleteFunc(days, func(day string, _ Microdollars) bool { return day < first })
		if len(days) == 0 {
			delete(q, queue)
		}
	}
}

// Ledger is what the queues with budgets have spent. It outlives their jobs' records.
type Ledger struct {
	// Counted has the costs of the records that are marked as counted.
	Counted QueueCosts `json:"counted"`
	// Open has the costs of the other records, as the last sweep found them.
	Open QueueCosts `json:"open"`
	// Warned has the last warning about each queue.
	Warned map[string]BudgetWarning `json:"warned"`
	// Version is the store's mark of the copy that was read; zero if it was never stored.
	Version time.Time `json:"-"`
}

// NewLedger returns an empty ledger.
func NewLedger() Ledger {
	return Ledger{Counted: QueueCosts{}, Open: QueueCosts{}, Warned: map[string]BudgetWarning{}}
}

// Spent returns what a queue has spent in the month of the given time.
func (l *Ledger) Spent(queue string, now time.Time) Microdollars {
	return l.Counted[queue].InMonth(now) + l.Open[queue].InMonth(now)
}

// BudgetWarning says that a queue has spent some part of a month's budget.
type BudgetWarning struct {
	Month   string       `json:"month"`
	Budget  Microdollars `json:"budget"`
	Percent int          `json:"percent"`
}

// DueWarning returns the warning that a queue's spending calls for, unless that has been given.
func (l *Ledger) DueWarning(queue string, budget Microdollars, now time.Time) (BudgetWarning, bool) {
	for _, percent := range []int{100, 80} {
		if 100*l.Spent(queue, now) >= Microdollars(percent)*budget {
			due, last := BudgetWarning{Month: MonthOf(now), Budget: budget, Percent: percent}, l.Warned[queue]
			return due, last.Month < due.Month || last.Budget != budget || last.Percent < percent
		}
	}
	return BudgetWarning{}, false
}
