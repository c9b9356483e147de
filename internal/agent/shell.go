package agent

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/agent/process"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// commandLine returns the quickest way to run a job.
func (p *pack) commandLine(job protocol.Job) []string {
	if job.ShellArguments == nil {
		return job.Command
	}
	p.findShell.Do(func() { p.shell = p.askForShell() })
	if len(p.shell) == 0 {
		return job.Command
	}
	return slices.Concat(p.shell, job.ShellArguments)
}

// askForShell returns nothing after a failure. Each job's own command then meets that, and reports it.
func (p *pack) askForShell() []string {
	output, input, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer output.Close()
	const marker = "CHUTE_PRINTS_SHELL"
	running, err := p.reaper.Start(process.Command{
		Args: p.PrintShell, Env: environment(map[string]string{marker: "1"}), Marker: marker + "=1",
		Stdin: p.noInput, Stdout: input, Stderr: os.Stderr,
	})
	_ = input.Close() // The command has its own copy.
	if err != nil {
		return nil
	}
	words, err := io.ReadAll(output)
	<-running.Exited()
	if code, _ := running.Finish(); code != 0 || err != nil {
		return nil
	}
	return strings.Fields(string(words))
}
