// Package doctor examines a live installation, and names the fix for each fault.
// It needs an operator's grants.
package doctor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ops/accesscheck"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	callTimeout = 20 * time.Second
	// longestPause is the most time between two tries of one check.
	longestPause = 15 * time.Second
	redeploy     = "Run `make deploy`, which restores it."
)

// Finding is the result of one check.
type Finding = accesscheck.Finding

// Doctor examines one installation.
type Doctor struct {
	Chute *remote.Client
	// Patience is how long a function may take to answer, the scheduler to call, and a new grant or index to work.
	Patience time.Duration
	// Show is called with each finding, from one goroutine.
	Show func(Finding)

	faults int
	paused []job.PauseOrder
	// live is the report of some function, once one has answered.
	live *accesscheck.Report
}

// Faults counts the faults so far.
func (d *Doctor) Faults() int { return d.faults }

// Examine makes every check that starts no job.
func (d *Doctor) Examine(ctx context.Context) {
	until := time.Now().Add(d.Patience)
	examine := func(check func(context.Context) []Finding) { d.note(askAgain(ctx, until, check)...) }
	examine(d.topics)
	var pushed []functions.Function
	examine(func(ctx context.Context) (findings []Finding) {
		findings, pushed = d.subscriptions(ctx)
		return findings
	})
	examine(func(ctx context.Context) []Finding { return []Finding{d.deadLetters(ctx)} })
	examine(d.indexes)
	examine(d.pauses)
	examine(func(ctx context.Context) []Finding { return d.functions(ctx, pushed) })
	// Only a function knows which buckets and configuration are in force.
	if d.live != nil {
		examine(d.notifications)
		examine(d.restrictedQueues)
		examine(d.notifySubscriptions)
		d.note(d.sweep(ctx))
		examine(d.schedules)
	}
}

// askAgain repeats a check until it finds no fault that may be temporary, or the time is up. It returns the last findings.
func askAgain(ctx context.Context, until time.Time, check func(context.Context) []Finding) []Finding {
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: longestPause}
	for {
		findings := check(ctx)
		left := time.Until(until)
		if left <= 0 || !slices.ContainsFunc(findings, func(f Finding) bool { return f.MayPass }) {
			return findings
		}
		select {
		case <-time.After(min(pauses.NextBackOff(), left)):
		case <-ctx.Done():
			return findings
		}
	}
}

func (d *Doctor) note(findings ...Finding) {
	for _, finding := range findings {
		if finding.Fault != "" {
			d.faults++
		}
		d.Show(finding)
	}
}

// newFinding is accesscheck.NewFinding, except that the fix for a refused call is about the caller's own credentials.
func newFinding(subject string, err error, fix string) Finding {
	if gcp.IsDenied(err) || status.Code(err) == codes.Unauthenticated {
		fix = "Check the project's id, run `gcloud auth application-default login`, " +
			"and have your account added to access.operators."
	}
	return accesscheck.NewFinding(subject, err, fix)
}

// each runs check on all the items at once, within a time limit, and keeps their order.
func each[T, R any](ctx context.Context, limit time.Duration, items []T, check func(context.Context, T) R) []R {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	results := make([]R, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = check(ctx, item) })
	}
	group.Wait()
	return results
}

// timedOut allows for a server that notices a deadline before the context does.
func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.DeadlineExceeded
}
