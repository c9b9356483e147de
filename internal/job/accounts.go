package job

import (
	"math"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// Outside a pack, each container's agent leaves an account of its run. Any job
// can write one, so an account only informs, or names the cause of a failure.

// maxSample is the most containers whose usage is read.
const maxSample = 64

// UsageFolder is where the agents of an attempt leave their accounts.
func (r Run) UsageFolder() api.Location {
	return api.Location{Bucket: r.Spec.Agent.Bucket, Name: "reports/usage/" + r.Attempt.BackendName + "/"}
}

// NeededAccounts lists the containers whose accounts the next decision needs: by rank, or by their place in an array.
func (r *Record) NeededAccounts(seen *Observation) []int {
	if seen.Phase != PhaseEnded || !r.Spec.HasOwnAgent() {
		return nil
	}
	run := r.Run(len(r.Attempts))
	numbers := run.sample()
	if culprit, ok := run.failedAgent(r.outcome(seen)); ok && !slices.Contains(numbers, culprit) {
		numbers = append(numbers, culprit)
	}
	return numbers
}

func (r Run) containers() int {
	if r.Spec.Array != nil {
		return r.Indexes.Len()
	}
	return r.Spec.firstRank(len(r.Spec.Roles))
}

func (s *Spec) firstRank(role int) (rank int) {
	for _, earlier := range s.Roles[:role] {
		rank += earlier.Replicas
	}
	return rank
}

// sample is spread evenly over the containers.
func (r Run) sample() []int {
	containers := r.containers()
	numbers := make([]int, min(containers, maxSample))
	for i := range numbers {
		numbers[i] = i * containers / len(numbers)
	}
	return numbers
}

// failedAgent returns the container that decided an outcome, if its exit code may be the agent's own.
func (r Run) failedAgent(outcome api.Outcome) (int, bool) {
	if outcome.Reason != api.ReasonExitCode || outcome.ExitCode == nil || *outcome.ExitCode != protocol.FailureCode {
		return 0, false
	}
	r.Attempt.Outcome = outcome
	role, position, isNamed := r.DecisiveTask()
	if !isNamed {
		return 0, r.containers() == 1
	}
	return r.Spec.firstRank(role) + position, true
}

// usage scales the sample's time up to all the containers. It is nil if none has said what it used.
func (r Run) usage(accounts map[int]protocol.Account) *api.Usage {
	const maxSeconds = 1e12
	var total api.Usage
	sample := r.sample()
	for _, number := range sample {
		used := accounts[number].Usage
		total.PeakMemory = max(total.PeakMemory, used.PeakMemory)
		total.CPUSeconds += min(max(used.CPUSeconds, 0), maxSeconds)
	}
	if total == (api.Usage{}) {
		return nil
	}
	total.CPUSeconds = math.Round(total.CPUSeconds*float64(r.containers())/float64(len(sample))*1000) / 1000
	return &total
}

// withCause replaces the exit code of an agent that could not copy a file by what it says of that.
func (r Run) withCause(outcome api.Outcome, facts Facts) api.Outcome {
	culprit, ok := r.failedAgent(outcome)
	account := facts.Accounts[culprit]
	if !ok || account.Message == "" {
		return outcome
	}
	switch account.Reason {
	case protocol.InputMissing, protocol.OutputMissing, protocol.DiskFull:
	case protocol.Infrastructure:
		if facts.Seen.Failed.Len() > 1 {
			return outcome // A retry for this fault would also run tasks that have earned none.
		}
	default:
		return outcome
	}
	task, _, _ := strings.Cut(outcome.Message, Exited(protocol.FailureCode).Message)
	return api.Outcome{Reason: api.Reason(account.Reason), Message: task + account.Message}
}
