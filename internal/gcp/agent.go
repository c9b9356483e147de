package gcp

import (
	"cmp"
	"errors"

	"github.com/chutejobs/chute/internal/job"
)

// AgentObjects names the agent's programs in the work bucket. Each name holds its program's digest.
type AgentObjects struct {
	AMD64 string `env:"CHUTE_AGENT_AMD64"`
	ARM64 string `env:"CHUTE_AGENT_ARM64"`
}

// WorkBucket returns the bucket that holds the agent, and what Chute and its jobs tell each other.
func (s Settings) WorkBucket() string { return cmp.Or(s.Work, s.Project+"-"+s.Installation+"-work") }

// FindAgent says where the installation's jobs find the agent.
func (s Settings) FindAgent() (job.Agent, error) {
	if s.Agent.AMD64 == "" || s.Agent.ARM64 == "" {
		return job.Agent{}, errors.New("it was deployed without one; deploy it again with `make deploy`")
	}
	programs := map[string]string{"amd64": s.Agent.AMD64, "arm64": s.Agent.ARM64}
	return job.Agent{Bucket: s.WorkBucket(), Programs: programs}, nil
}
