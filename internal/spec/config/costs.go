package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	// leastRetention is as long as Pub/Sub keeps a request that it may deliver again.
	leastRetention = 7 * 24 * time.Hour
	// mostBudget keeps every sum of microdollars exact.
	mostBudget = 1e9
)

// Budget bounds what a queue spends.
type Budget struct {
	// The estimated cost, in US dollars for each calendar month in UTC, at which new attempts start to wait.
	MonthlyUSD *float64 `json:"monthlyUsd"`
}

// RetentionPeriod returns how long a record is kept once nothing is left to do.
func (c *Config) RetentionPeriod() time.Duration {
	return cmp.Or(time.Duration(c.Retention), job.DefaultRetention)
}

// Budgets returns the monthly budget of each queue that has one.
func (c *Config) Budgets() map[string]job.Microdollars {
	budgets := map[string]job.Microdollars{}
	for name, queue := range c.Queues {
		if queue.Budget != nil {
			budgets[name] = job.ToMicrodollars(*queue.Budget.MonthlyUSD)
		}
	}
	return budgets
}

func (c *Config) validateCosts(errs *document.Errors) {
	if c.RetentionPeriod() < leastRetention {
		errs.Add(c.At.Field("retention"), "must be at least 7d, since records also recognise duplicates")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Queues)) {
		at := c.At.Field("queues").Field(name).Field("budget").Field("monthlyUsd")
		switch budget := c.Queues[name].Budget; {
		case budget == nil:
		case budget.MonthlyUSD == nil:
			errs.Add(at, "is required")
		case !(*budget.MonthlyUSD >= 0 && *budget.MonthlyUSD <= mostBudget):
			errs.Add(at, "must be a number of US dollars from 0 to a billion")
		}
	}
}
