package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// HoldsInForce is all that keeps attempts from beginning now. A job is counted once, under the hold that it shows.
type HoldsInForce struct {
	Pauses       []Pause
	HourlyLimits []HourlyLimit
	SpentBudgets []SpentBudget
}

// Pause is an operator's pause, with the number of jobs that it holds.
type Pause struct {
	job.PauseOrder
	Jobs int
}

// HourlyLimit is a trigger that may start no more jobs.
type HourlyLimit struct {
	// Message names the trigger, and says what ends the hold.
	Message    string
	MaxPerHour int64
	// Since is zero if it is not known, as for a limit of zero.
	Since time.Time
	Jobs  int
}

// SpentBudget is a queue that has spent its budget.
type SpentBudget struct {
	Queue, Message string
	Jobs           int
}

// Holds costs two reads, and one more for each hold and for each thousand jobs that it holds.
// An hourly limit of zero is a lasting setting, so it is left out while it holds no job.
func (c *Client) Holds(ctx context.Context) (all HoldsInForce, _ error) {
	holds, err := c.Store.Holds(ctx)
	if err != nil {
		return all, err
	}
	for _, pause := range holds.InForce() {
		jobs, err := c.Store.CountHeldBy(ctx, pause.Key())
		if err != nil {
			return all, err
		}
		all.Pauses = append(all.Pauses, Pause{pause, int(jobs)})
	}
	for _, queue := range slices.Sorted(maps.Keys(holds.OverBudget)) {
		jobs, err := c.Store.CountHeldBy(ctx, job.BudgetKey(queue))
		if err != nil {
			return all, err
		}
		all.SpentBudgets = append(all.SpentBudgets, SpentBudget{queue, holds.OverBudget[queue], int(jobs)})
	}
	all.HourlyLimits, err = c.hourlyLimits(ctx, holds.Triggers)
	return all, err
}

func (c *Client) hourlyLimits(ctx context.Context, paused map[string]job.TriggerPause) (reached []HourlyLimit, _ error) {
	cfg, err := c.Store.Config(ctx)
	if errors.Is(err, store.ErrNoConfig) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	limits := cfg.MaxPerHour()
	for _, trigger := range slices.Sorted(maps.Keys(limits)) {
		pause := paused[trigger]
		if pause.Limit == 0 && limits[trigger] > 0 {
			continue
		}
		jobs, err := c.Store.CountPaused(ctx, trigger)
		if err != nil {
			return nil, err
		}
		if pause.Limit > 0 || jobs > 0 {
			reached = append(reached, HourlyLimit{job.TriggerHold(trigger).Message, limits[trigger], pause.Since, int(jobs)})
		}
	}
	return reached, nil
}

// Budgets returns the budget of each queue that has one.
func (c *Client) Budgets(ctx context.Context) (map[string]Budget, error) {
	budgets, _, err := c.budgets(ctx, time.Now())
	return budgets, err
}
