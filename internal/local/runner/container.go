package runner

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// removeContainer removes container $2 with engine $1. Podman's rm alone would
// wait ten seconds before it kills. An orphan tries twice, since the engine's
// client may have been in the middle of creating the container.
const removeContainer = `remove() { "$1" kill "$2"; "$1" rm --force --volumes "$2"; } >/dev/null
kill -s TERM 0
remove "$@"
[ -z "$orphaned" ] || { sleep 2; remove "$@"; }`

const engineProbeTimeout = 20 * time.Second

// Container runs tasks in Docker or Podman.
type Container struct {
	engine string // "docker" or "podman"
	env    []string
}

// NewContainer returns a runner on Docker or else Podman, whichever is on PATH
// and answers. env is the environment of the engine's client, and never reaches
// a task; nil means that of this process.
func NewContainer(ctx context.Context, env []string) (*Container, error) {
	var failures []error
	for _, engine := range []string{"docker", "podman"} {
		c := &Container{engine: engine, env: env}
		err := c.probe(ctx)
		if err == nil {
			return c, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", engine, err))
	}
	return nil, fmt.Errorf("the container runner needs Docker or Podman, and neither answers:\n%w", errors.Join(failures...))
}

func (c *Container) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, engineProbeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.engine, "ps", "--quiet")
	cmd.Env, cmd.WaitDelay = c.env, gracePeriod
	_, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return err
}

// Notice implements [Runner].
func (c *Container) Notice() string {
	return "The container runner runs each job's image with " + c.engine + "."
}

// Run implements [Runner]. When the engine itself fails, as on an image that it
// cannot pull, the exit code is 125 and the cause is in the task's Stderr.
func (c *Container) Run(ctx context.Context, task Task) (int, error) {
	name := "chute-" + strings.ToLower(rand.Text())
	guard, err := startWatchdog(c.env, removeContainer, c.engine, name)
	if err != nil {
		return 0, fmt.Errorf("starting the task's watchdog: %w", err)
	}
	cmd := exec.CommandContext(ctx, c.engine, c.runArgs(name, task)...)
	// Podman leaves a file named oom in its working folder when a container runs out of memory.
	cmd.Env, cmd.Dir = c.env, task.Scratch
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return guard.run(ctx, cmd, task.Stdout, task.Stderr)
}

func (c *Container) runArgs(name string, task Task) []string {
	// SELinux labels would hide the mounted folders from the container.
	args := []string{"run", "--name=" + name, "--sig-proxy=false", "--security-opt=label=disable"}
	if c.engine == "podman" {
		args = append(args, "--http-proxy=false") // or it passes our proxy variables on
	}
	if task.MemoryMiB > 0 {
		args = append(args, fmt.Sprintf("--memory=%dm", task.MemoryMiB), fmt.Sprintf("--memory-swap=%dm", task.MemoryMiB))
	}
	if task.Entrypoint != "" {
		args = append(args, "--entrypoint="+task.Entrypoint)
	}
	// An env file cannot hold a newline, and in the client's own environment a
	// variable such as DOCKER_HOST would steer the client.
	for _, variable := range assignments(task.Env) {
		args = append(args, "--env="+variable)
	}
	for _, m := range task.Mounts {
		args = append(args, "--mount="+bindMount(m))
	}
	return slices.Concat(args, task.Options, []string{"--", task.Image}, task.Commands)
}

// bindMount returns a value for --mount, which is one record of CSV.
func bindMount(m Mount) string {
	quote := func(field string) string { return `"` + strings.ReplaceAll(field, `"`, `""`) + `"` }
	record := "type=bind," + quote("source="+m.Source) + "," + quote("target="+m.Target)
	if m.ReadOnly {
		record += ",readonly"
	}
	return record
}
