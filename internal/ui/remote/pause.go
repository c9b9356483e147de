package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/control/holds"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	// orderPatience is how long Sweep may take to store a pause or a resume.
	orderPatience = 2 * time.Minute
	// writeMargin lets the write of an attempt arrive that was decided on just before a pause came into force.
	writeMargin = time.Second
)

// ErrNoScope means that the configuration has no such queue or rule.
var ErrNoScope = errors.New("the configuration has no")

var errNoAnswer = errors.New("the function Sweep has not confirmed the order, and may still carry it out; " +
	"`chute pause` lists the pauses in force, and `chute doctor` checks the function")

// Pauses returns the pauses in force, oldest first.
func (c *Client) Pauses(ctx context.Context) ([]job.PauseOrder, error) {
	all, err := c.Store.Holds(ctx)
	return all.InForce(), err
}

// Order pauses or resumes a scope, and returns the order as it is stored, and whether it changed anything.
// To pause again changes nothing, unless it gives a new reason. A pause is in force only after AwaitInForce.
func (c *Client) Order(ctx context.Context, order job.PauseOrder) (_ job.PauseOrder, changed bool, _ error) {
	all, err := c.Store.Holds(ctx)
	if err != nil {
		return order, false, err
	}
	last := all.LastOrder(order.Scope)
	// What is paused can be resumed even if it has left the configuration.
	if !last.Paused {
		if err := c.checkScope(ctx, order.Scope); err != nil {
			return order, false, err
		}
	}
	if last.Paused == order.Paused && (order.Reason == "" || order.Reason == last.Reason) {
		return last, false, nil
	}
	order.Serial = last.Serial + 1
	if err := c.events.OrderPause(ctx, order); err != nil {
		return order, false, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, orderPatience, errNoAnswer)
	defer cancel()
	err = Poll(ctx, func() (bool, error) {
		all, err := c.Store.Holds(ctx)
		last = all.LastOrder(order.Scope)
		return last.Serial >= order.Serial, err
	})
	if err == nil && last.Paused != order.Paused {
		err = overtaken(last)
	}
	return last, true, err
}

// AwaitInForce returns once no process can still trust a copy of the holds from before a stored pause.
// It waits the whole time, since this machine's clock need not agree with the functions'.
func (c *Client) AwaitInForce(ctx context.Context, scope job.Scope) error {
	select {
	case <-time.After(holds.InForceAfter + writeMargin):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	all, err := c.Store.Holds(ctx)
	if last := all.LastOrder(scope); err == nil && !last.Paused {
		return overtaken(last)
	}
	return err
}

func overtaken(last job.PauseOrder) error {
	if last.Paused {
		return errors.New("meanwhile " + last.Describe())
	}
	return fmt.Errorf("meanwhile %s was resumed by %s", last.Name(), last.By)
}

func (c *Client) checkScope(ctx context.Context, scope job.Scope) error {
	if scope == (job.Scope{}) {
		return nil
	}
	cfg, err := c.Store.Config(ctx)
	if err != nil {
		return err
	}
	if scope.Queue != "" {
		return checkName("queue", scope.Queue, cfg.QueueNames())
	}
	var rules []string
	for _, rule := range cfg.Rules {
		rules = append(rules, rule.Name)
	}
	return checkName("rule", scope.Rule, rules)
}

func checkName(kind, name string, known []string) error {
	switch {
	case slices.Contains(known, name):
		return nil
	case len(known) == 0:
		return fmt.Errorf("%w %ss", ErrNoScope, kind)
	}
	return fmt.Errorf("%w %s %s; %s", ErrNoScope, kind, document.Quote(name), document.Suggest(name, known))
}
