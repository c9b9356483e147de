package job

import (
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// MaxAttempts bounds a job's attempts, whatever its budgets add up to.
const MaxAttempts = 50

// endAttempt closes the current attempt, which is known to be over, and either
// plans the next one or ends the job.
func (d *decider) endAttempt(outcome api.Outcome) Action {
	attempt := d.Current()
	attempt.Outcome, attempt.FinishedAt = clipped(outcome), d.now
	if seen := d.facts.Seen; seen != nil && !seen.FinishedAt.IsZero() {
		attempt.FinishedAt = seen.FinishedAt
	}
	d.charge(attempt.FinishedAt, d.packSize)
	run := d.Run(len(d.Attempts))
	d.closeTasks()
	// This comes after closeTasks, to which OutputMissing means that every task exited with 0.
	if len(d.facts.Accounts) > 0 {
		outcome = run.withCause(outcome, d.facts)
		attempt.Outcome, attempt.Usage = clipped(outcome), run.usage(d.facts.Accounts)
	}
	next, ok := d.planRetry()
	switch {
	case !ok:
		return d.finish(outcome)
	case d.CancelRequested:
		return d.finish(cancelled)
	}
	d.Next, d.Deadline = next.placement, d.now.Add(next.pause)
	d.enter(api.Restarting, outcome.Reason, attempt.Message+"; "+next.summary, d.now)
	return ActionDecideAgain
}

type retryPlan struct {
	placement api.Placement
	pause     time.Duration
	summary   string
}

// planRetry chooses the next attempt by the reason that the current one failed.
func (r *Record) planRetry() (retryPlan, bool) {
	// A second attempt at a pack would run again the jobs that had ended. Each member has its own retries.
	if len(r.Attempts) >= MaxAttempts || r.IsPack() {
		return retryPlan{}, false
	}
	last := r.Current()
	switch last.Reason {
	case api.ReasonPreempted, api.ReasonInfrastructure:
		return r.retryFault(last)
	case api.ReasonExitCode:
		return r.retryFailure(last)
	case api.ReasonOutOfMemory:
		return r.retryLarger(last)
	case api.ReasonNoCapacity, api.ReasonBackendRefused, api.ReasonImagePull:
		next, ok := r.Spec.fallback(last.Placement)
		return retryPlan{placement: next, summary: "trying " + next.Target}, ok
	default:
		return retryPlan{}, false
	}
}

func (r *Record) retryFault(last *api.Attempt) (retryPlan, bool) {
	faults, budget := r.count(api.ReasonPreempted, api.ReasonInfrastructure), r.Spec.Retry.Preemptions
	if faults <= budget {
		return retryPlan{placement: last.Placement, summary: fmt.Sprintf("retry %d of %d", faults, budget)}, true
	}
	next, ok := r.Spec.firstPlacement(r.Spec.targetIndex(last.Target), api.Variant{MemoryStep: last.MemoryStep, OnDemand: true})
	return retryPlan{placement: next, summary: "trying once more without Spot"}, ok && !last.OnDemand
}

func (r *Record) retryFailure(last *api.Attempt) (retryPlan, bool) {
	policy, failures := r.Spec.Retry, r.count(api.ReasonExitCode)
	listed := len(policy.ExitCodes) == 0 || last.ExitCode != nil && slices.Contains(policy.ExitCodes, *last.ExitCode)
	pause := spread(r.ID, min(10*time.Second<<min(failures-1, 6), 10*time.Minute)).Round(time.Second)
	return retryPlan{
		placement: last.Placement,
		pause:     pause,
		summary:   fmt.Sprintf("retry %d of %d in %s", failures, policy.Failures, FormatDuration(pause)),
	}, listed && failures <= policy.Failures
}

func (r *Record) retryLarger(last *api.Attempt) (retryPlan, bool) {
	larger := api.Variant{MemoryStep: last.MemoryStep + 1, OnDemand: last.OnDemand}
	next, ok := r.Spec.firstPlacement(r.Spec.targetIndex(last.Target), larger)
	if !ok {
		return retryPlan{}, false
	}
	return retryPlan{
		placement: next,
		summary:   "trying " + next.Target + " with " + FormatBytes(r.Spec.JobMemory(r.Spec.Machines(next)[0].Memory)),
	}, true
}

// count returns how many attempts have ended for any of these reasons.
func (r *Record) count(reasons ...api.Reason) int {
	n := 0
	for _, attempt := range r.Attempts {
		if slices.Contains(reasons, attempt.Reason) {
			n++
		}
	}
	return n
}
