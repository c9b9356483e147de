package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// killStrays ends the processes that left the task's group, as setsid and
// timeout do. It knows them by the private HOME ($1) or TMPDIR ($2) that they
// inherited, read from /proc on Linux and from ps on macOS.
const killStrays = `strays() {
	if [ -e /proc/self/environ ]; then
		grep -lsF -e "HOME=$1" -e "TMPDIR=$2" /proc/[0-9]*/environ | cut -d/ -f3
	else
		ps -xEww -o pid= -o command= | while read -r pid rest; do
			case $rest in (*"HOME=$1"* | *"TMPDIR=$2"*) echo "$pid" ;; esac
		done
	fi
}
for _ in 1 2 3 4 5; do
	pids=$(strays "$@")
	[ -n "$pids" ] || break
	kill -s KILL $pids
done`

// unlockIfOrphaned lets the next start remove the read-only folders, which follow the first two arguments.
const unlockIfOrphaned = `[ -z "$orphaned" ] || [ $# = 2 ] || (shift 2; chmod -R u+w "$@")
`

// Process runs tasks as processes on this machine. It isolates nothing, and
// ignores the image and the memory limit. The folders of a read-only mount have
// no permission to write while a task runs; its files' modes are left to the caller.
type Process struct {
	path  string
	locks folderLocks
}

// NewProcess returns a runner whose tasks find commands on this process's PATH.
func NewProcess() *Process {
	return &Process{path: os.Getenv("PATH")}
}

// Notice implements [Runner].
func (*Process) Notice() string {
	return "The process runner ignores each job's image and runs its commands on this machine, as you. " +
		"Use --runner container to run the image."
}

// Run implements [Runner]. A variable or an argument that is a path inside a mount is
// rewritten to the mount's folder on this machine.
func (p *Process) Run(ctx context.Context, task Task) (int, error) {
	argv := slices.Clone(task.Commands)
	if task.Entrypoint != "" {
		argv = append([]string{task.Entrypoint}, argv...)
	}
	if len(argv) == 0 {
		return 0, fmt.Errorf("the process runner cannot run the default command of image %s: "+
			"give the job a command or a script, or use --runner container", task.Image)
	}
	home := filepath.Join(task.Scratch, "home")
	tmp := filepath.Join(task.Scratch, "tmp")
	work := filepath.Join(task.Scratch, "work")
	for _, dir := range []string{home, tmp, work} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return 0, fmt.Errorf("making the task's folders: %w", err)
		}
	}
	env := map[string]string{"PATH": p.path, "HOME": home, "TMPDIR": tmp}
	for name, value := range task.Env {
		env[name] = hostPath(value, task.Mounts)
	}
	for i, word := range argv {
		argv[i] = hostPath(word, task.Mounts)
	}
	program, found := lookPath(argv[0], env["PATH"])
	if !found {
		return cannotRun(task, argv[0], fs.ErrNotExist), nil
	}

	readOnly := readOnlySources(task.Mounts)
	guard, err := startWatchdog([]string{"PATH=/usr/bin:/bin:" + p.path},
		unlockIfOrphaned+killStrays, append([]string{home, tmp}, readOnly...)...)
	if err != nil {
		return 0, fmt.Errorf("starting the task's watchdog: %w", err)
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Env, cmd.Dir = argv, assignments(env), work
	var code int
	p.locks.whileLocked(readOnly, func() { code, err = guard.run(ctx, cmd, task.Stdout, task.Stderr) })
	if refusal, ok := errors.AsType[*fs.PathError](err); ok {
		return cannotRun(task, argv[0], refusal.Err), nil
	}
	return code, err
}

// hostPath returns where value is on this machine, if it is inside a mount.
func hostPath(value string, mounts []Mount) string {
	for _, m := range mounts {
		if _, inside := m.Rel(value); inside {
			return m.Source + strings.TrimPrefix(value, m.Target)
		}
	}
	return value
}

// lookPath is exec.LookPath over the task's PATH instead of ours.
func lookPath(name, path string) (string, bool) {
	if strings.Contains(name, "/") {
		return name, true
	}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program, true
		}
	}
	return "", false
}

// cannotRun explains a failed exec in the task's output and returns its exit code.
func cannotRun(task Task, name string, cause error) int {
	_, _ = fmt.Fprintf(task.Stderr, "cannot run %q on this machine: %v\n", name, cause)
	if errors.Is(cause, fs.ErrNotExist) {
		return 127
	}
	return 126
}
