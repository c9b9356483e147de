package quota

import "github.com/chutejobs/chute/internal/job"

// Account is the usage of one resource, in a queue or on a node. CPU is in thousandths, and memory in bytes.
type Account struct {
	Resource string `json:"resource"`
	// Limit, Idle and FutureIdle are absent for a resource without a limit.
	Limit *int64 `json:"limit,omitempty"`
	// Used is held by what runs.
	Used int64 `json:"used"`
	// Pipelined is promised to what does not run yet.
	Pipelined int64 `json:"pipelined"`
	// Releasing is held by what is stopping.
	Releasing int64 `json:"releasing"`
	// Idle is held by nothing that runs or is stopping.
	Idle *int64 `json:"idle,omitempty"`
	// FutureIdle will be idle once the releasing is gone and the pipelined has started.
	FutureIdle *int64 `json:"futureIdle,omitempty"`
}

// Format writes one of the account's figures for people.
func (a Account) Format(amount *int64) string {
	if amount == nil {
		return "-"
	}
	return job.FormatAmount(a.Resource, *amount)
}

// Shares returns the parts of a bar that is as long as the limit, or as all that is held if that is more.
func (a Account) Shares() (used, pipelined, releasing float64) {
	whole := float64(max(1, a.Used+a.Pipelined+a.Releasing))
	if a.Limit != nil {
		whole = max(whole, float64(*a.Limit))
	}
	return float64(a.Used) / whole, float64(a.Pipelined) / whole, float64(a.Releasing) / whole
}

// Usage is what a queue's live attempts hold.
type Usage struct {
	Held job.Amounts
	// CommonSizes belongs in the queue's fence, where it makes the next count cheaper.
	CommonSizes []string
}

// UsageByStage is what is held, by stage.
type UsageByStage map[job.Stage]job.Amounts

// Add enters n equal claims.
func (u UsageByStage) Add(stage job.Stage, claim job.Amounts, n int64) {
	if u[stage] == nil {
		u[stage] = job.Amounts{}
	}
	u[stage].Add(claim, n)
}

// Accounts returns an account for each resource that is limited or held. None goes below zero.
func (u UsageByStage) Accounts(limits Limits) []Account {
	all := job.Amounts{}
	all.Add(job.Amounts(limits), 1)
	for _, held := range u {
		all.Add(held, 1)
	}
	accounts := []Account{}
	for _, name := range all.Resources() {
		a := Account{
			Resource:  name,
			Used:      u[job.StageUsed][name],
			Pipelined: u[job.StagePipelined][name],
			Releasing: u[job.StageReleasing][name],
		}
		if limit, isLimited := limits[name]; isLimited {
			a.Limit = &limit
			a.Idle = new(max(0, limit-a.Used-a.Releasing))
			a.FutureIdle = new(max(0, limit-a.Used-a.Pipelined))
		}
		accounts = append(accounts, a)
	}
	return accounts
}

// Node is a node's state and usage.
type Node struct {
	Name string `json:"name"`
	// Closed is "NotReady" or "cordoned" for a node that takes no pods.
	Closed    string    `json:"closed,omitempty"`
	Taints    []string  `json:"taints,omitempty"`
	Resources []Account `json:"resources"`
}
