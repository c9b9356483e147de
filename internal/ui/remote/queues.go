package remote

import (
	"context"
	"fmt"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Queue is a queue's current usage.
type Queue struct {
	Name string `json:"name"`
	// Waiting counts the jobs that wait for admission.
	Waiting   int64           `json:"waiting"`
	Resources []quota.Account `json:"resources"`
	// Held counts the jobs that wait for a pause to end, or for a budget.
	Held int64 `json:"held,omitempty"`
	// Pauses are those that can hold its jobs: its own, the installation's and any rule's.
	Pauses []job.PauseOrder `json:"pauses,omitempty"`
	// OverBudget is set while its budget is spent, and says so.
	OverBudget string `json:"overBudget,omitempty"`
}

// Queues returns the usage of every queue.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	cfg, err := c.Store.Config(ctx)
	if err != nil {
		return nil, err
	}
	holds, err := c.Store.Holds(ctx)
	if err != nil {
		return nil, err
	}
	var all []Queue
	for _, name := range cfg.QueueNames() {
		usage, err := c.Store.UsageByStage(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("queue %s: %w", name, err)
		}
		waiting, err := c.Store.CountWaiting(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("queue %s: %w", name, err)
		}
		held, err := c.Store.CountHeld(ctx, name, holds.KeysFor(name))
		if err != nil {
			return nil, fmt.Errorf("queue %s: %w", name, err)
		}
		all = append(all, Queue{
			Name: name, Waiting: waiting, Resources: usage.Accounts(cfg.LimitsOf(name)),
			Held: held, Pauses: holds.PausesFor(name), OverBudget: holds.OverBudget[name],
		})
	}
	return all, nil
}

// Capacity is the usage of a target's nodes.
type Capacity struct {
	Target string       `json:"target"`
	Nodes  []quota.Node `json:"nodes"`
	// Error is why the cluster could not be read.
	Error string `json:"error,omitempty"`
}

// Capacity reads the cluster of each target that has one, with the caller's own credentials.
func (c *Client) Capacity(ctx context.Context, targets []config.Target) []Capacity {
	all := []Capacity{}
	for _, target := range targets {
		if !target.Settings.HasNodes() {
			continue
		}
		capacity := Capacity{Target: target.Name, Nodes: []quota.Node{}}
		if nodes, err := c.backends.Nodes(ctx, target); err != nil {
			capacity.Error = err.Error()
		} else {
			capacity.Nodes = nodes
		}
		all = append(all, capacity)
	}
	return all
}
