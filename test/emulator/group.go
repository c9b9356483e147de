package emulator

import (
	"context"
	"io"
	"os/exec"
	"syscall"
)

// processGroup is a process group that cannot outlive this process. Its leader is a shell that
// kills the group when a pipe from this process closes, which even a SIGKILL brings about.
type processGroup struct {
	leader *exec.Cmd
	pipe   io.Closer
}

func newProcessGroup() (*processGroup, error) {
	leader := exec.CommandContext(context.Background(), "/bin/sh", "-c", "read -r _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	return &processGroup{leader: leader, pipe: pipe}, nil
}

// command returns a command that will run in the group.
func (g *processGroup) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	return cmd
}

// kill ends every process in the group. Errors say nothing here: the leader ends by its own SIGKILL.
func (g *processGroup) kill() {
	_ = g.pipe.Close()
	_ = g.leader.Wait()
}
