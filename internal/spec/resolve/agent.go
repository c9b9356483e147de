package resolve

import "github.com/chutejobs/chute/internal/job"

// agent is for a job that needs the agent. It adds a fault if the installation has none.
func (r *resolver) agent(copies bool) *job.Agent {
	const fault = "needs Chute's agent, and this installation has none"
	if r.cfg.Agent == nil {
		r.errs.Add(r.req.At, fault)
		return &job.Agent{Copy: copies}
	}
	agent, err := r.cfg.Agent()
	if err != nil {
		r.errs.Add(r.req.At, fault+": %v", err)
	}
	agent.Copy = copies
	return &agent
}
