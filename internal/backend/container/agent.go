package container

import (
	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

// runAgent has the container start the agent, which finds the command in the manifest with this digest.
func (c *Container) runAgent(agent *job.Agent, digest string) {
	program := api.Location{Bucket: agent.Bucket, Name: agent.Programs["amd64"]}
	if c.platform.IsArm {
		program.Name = agent.Programs["arm64"]
	}
	path := c.mount(Mount{Folder: program.Folder(), ReadOnly: true}).pathOf(program)
	c.Command, c.Args = []string{path}, nil
	c.Env["CHUTE_AGENT"] = path
	c.Env[protocol.ManifestVariable] = ManifestAt(agent, digest).String()
	c.Env[protocol.DigestVariable] = digest
}
