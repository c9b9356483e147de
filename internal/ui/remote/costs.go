package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// Grouping says what jobs' costs are added up by: one of the constants, or label:KEY.
type Grouping string

// The groupings that take no key.
const (
	ByQueue Grouping = "queue"
	ByRule  Grouping = "rule"
	ByName  Grouping = "name"
)

// ParseGrouping checks a grouping's form.
func ParseGrouping(text string) (Grouping, error) {
	by := Grouping(text)
	if key, isLabel := by.labelKey(); isLabel && key != "" || by == ByQueue || by == ByRule || by == ByName {
		return by, nil
	}
	return "", fmt.Errorf("%q is not one of queue, rule, name and label:KEY", text)
}

func (by Grouping) labelKey() (string, bool) { return strings.CutPrefix(string(by), "label:") }

func (by Grouping) groupOf(r *job.Record) string {
	switch by {
	case ByQueue:
		return r.Queue
	case ByRule:
		return r.Rule()
	case ByName:
		return r.Name
	default:
		key, _ := by.labelKey()
		return r.Labels[key]
	}
}

// CostGroup is the total of some jobs.
type CostGroup struct {
	// Group is empty for the jobs without a rule, or without the label.
	Group    string  `json:"group"`
	Jobs     int     `json:"jobs"`
	Failures int     `json:"failures"`
	CostUSD  float64 `json:"costUsd"`
	// Unpriced counts the jobs that ran on a machine with no known price.
	Unpriced int `json:"unpriced"`
	// Budget is set for a queue that has one.
	Budget *Budget `json:"budget,omitempty"`

	cost job.Microdollars
}

func (g *CostGroup) add(r *job.Record, now time.Time) {
	g.Jobs++
	if r.State == api.Failed || r.State == api.Rejected {
		g.Failures++
	}
	if r.IsUnpriced() {
		g.Unpriced++
	}
	g.cost += r.CostSoFar(now)
	g.CostUSD = g.cost.USD()
}

// Budget is a queue's budget, and what the last sweep found spent in this month.
type Budget struct {
	MonthlyUSD float64 `json:"monthlyUsd"`
	SpentUSD   float64 `json:"spentUsd"`
}

func (b Budget) String() string {
	return job.FormatCost(b.SpentUSD) + " of " + job.FormatCost(b.MonthlyUSD)
}

// Costs is what the jobs of a selection have cost.
type Costs struct {
	// Groups has the dearest first.
	Groups []CostGroup
	Total  CostGroup
	// KeptSince is set if the selection reaches back before it, where records may have expired.
	KeptSince time.Time
	// StoppedAt is the arrival of the last job read, if older ones were left unread.
	StoppedAt time.Time
}

// Costs adds up the jobs that the filter selects, from at most limit of the newest records, or from all if that is 0.
func (c *Client) Costs(ctx context.Context, filter store.Filter, by Grouping, limit int) (Costs, error) {
	// A pipeline's jobs do not name its rule, so the store cannot select them by that.
	rule := filter.Rule
	filter.Rule, filter.WithSteps = "", true
	filter, since, err := c.Store.WithJobsOfFoundPipelines(ctx, filter)
	if err != nil {
		return Costs{}, err
	}
	costs, groups := Costs{StoppedAt: since}, map[string]CostGroup{}
	now, read := time.Now(), 0
	for record, err := range c.Store.List(ctx, filter, readBatch) {
		if err != nil {
			return Costs{}, err
		}
		if !record.IsPipeline() && (rule == "" || record.Rule() == rule) {
			name := by.groupOf(&record)
			group := groups[name]
			group.add(&record, now)
			groups[name] = group
			costs.Total.add(&record, now)
		}
		read++
		if read == limit {
			costs.StoppedAt = record.CreatedAt
			break
		}
	}
	budgets, retention, err := c.budgets(ctx, now)
	if err != nil {
		return Costs{}, err
	}
	for queue, budget := range budgets {
		if by == ByQueue && cmp.Or(filter.Queue, queue) == queue {
			group := groups[queue]
			group.Budget = &budget
			groups[queue] = group
		}
	}
	if keptSince := now.Add(-retention); filter.Since.Before(keptSince) {
		costs.KeptSince = keptSince
	}
	costs.Groups = dearestFirst(groups)
	return costs, nil
}

func dearestFirst(groups map[string]CostGroup) (sorted []CostGroup) {
	for name, group := range groups {
		group.Group = name
		sorted = append(sorted, group)
	}
	slices.SortFunc(
		sorted,
		func(a, b CostGroup) int { return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(a.Group, b.Group)) },
	)
	return sorted
}

// budgets also returns the retention. An installation that has not shared its configuration yet has the defaults.
func (c *Client) budgets(ctx context.Context, now time.Time) (map[string]Budget, time.Duration, error) {
	cfg, err := c.Store.Config(ctx)
	if errors.Is(err, store.ErrNoConfig) {
		return nil, job.DefaultRetention, nil
	}
	if err != nil {
		return nil, 0, err
	}
	ledger, err := c.Store.Ledger(ctx)
	if err != nil {
		return nil, 0, err
	}
	budgets := map[string]Budget{}
	for queue, monthly := range cfg.Budgets() {
		budgets[queue] = Budget{MonthlyUSD: monthly.USD(), SpentUSD: ledger.Spent(queue, now).USD()}
	}
	return budgets, cfg.RetentionPeriod(), nil
}
