package compat

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/local/agentbuild"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

// byImage is a runner that does what a task's image is named after.
// A task with an agent really runs, under today's agent, since a fixture is too small to hold its own.
type byImage struct {
	endlessEnds bool
	agent       string
	process     *runner.Process
}

func newRunner(t *testing.T, endlessEnds bool) byImage {
	t.Helper()
	program, err := agentbuild.Program(t.Context(), runtime.GOOS)
	expect.NoError(t, err)
	r := byImage{endlessEnds, filepath.Join(t.TempDir(), "agent"), runner.NewProcess()}
	expect.NoError(t, os.WriteFile(r.agent, program, 0o700))
	return r
}

func (byImage) Notice() string { return "Tasks are played." }

func (r byImage) Run(ctx context.Context, task runner.Task) (int, error) {
	if task.Env[protocol.ManifestVariable] != "" {
		task.Entrypoint, task.Commands = r.agent, nil
		if r.endlessEnds {
			task.Env["MAY_END"] = "yes"
		}
		return r.process.Run(ctx, task)
	}
	_, err := task.Stdout.Write([]byte("ran " + task.Image + "\n"))
	switch {
	case task.Image == "failing":
		return 3, err
	case task.Image == "endless" && !r.endlessEnds:
		<-ctx.Done()
		return 0, ctx.Err()
	}
	return 0, err
}
