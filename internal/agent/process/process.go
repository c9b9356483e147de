// Package process starts commands, measures them with all that they start, and leaves nothing of them behind.
//
// It waits for every child of this program, so it cannot be used beside os/exec.
package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/chutejobs/chute/internal/agent/protocol"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Command is what to start.
type Command struct {
	Args []string
	Env  map[string]string
	// Dir is the working directory, unless it is empty.
	Dir                   string
	Stdin, Stdout, Stderr *os.File
	// Marker is a NAME=VALUE of Env that no other command has. It tells whose a process is that has lost both its
	// parent and its session. Without one, all such processes are this command's.
	Marker string
}

// Reaper starts commands, and collects the exit status of all children, including adopted ones.
type Reaper struct {
	// mu is held while a process starts, so that it is known before it can be reaped or taken for an orphan.
	mu      sync.Mutex
	running map[int]*Process
}

// NewReaper makes this program the parent of its descendants' orphans, and reaps them from now on.
func NewReaper() *Reaper {
	adoptOrphans()
	r := &Reaper{running: map[int]*Process{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r
}

func (r *Reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if p := r.running[pid]; p != nil {
			delete(r.running, pid)
			p.status, p.usage = status, usage
			close(p.exited)
		}
	}
}

// Start runs a command in a session, and so a process group, of its own.
func (r *Reaper) Start(c Command) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the job has no command")
	}
	program, err := lookPath(c)
	if err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", c.Args[0], err)
	}
	attributes := &syscall.ProcAttr{
		Dir:   c.Dir,
		Files: []uintptr{c.Stdin.Fd(), c.Stdout.Fd(), c.Stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	for name, value := range c.Env {
		attributes.Env = append(attributes.Env, name+"="+value)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(program, c.Args, attributes)
	if err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", c.Args[0], err)
	}
	p := &Process{reaper: r, pid: pid, marker: c.Marker, exited: make(chan struct{})}
	r.running[pid] = p
	return p, nil
}

// StartCode returns the exit code that a shell gives when a command does not start.
// It reports false if the fault is not the command's.
func StartCode(err error) (int, bool) {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 127, true
	case !isErrno, errno.Temporary(), errno == syscall.ENOMEM:
		return 0, false
	}
	return 126, true
}

// lookPath searches the command's PATH, and not this program's.
func lookPath(c Command) (string, error) {
	if strings.Contains(c.Args[0], "/") {
		return c.Args[0], nil
	}
	path, isSet := c.Env["PATH"]
	if !isSet {
		path = defaultPath
	}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.Dir, dir)
		}
		program := filepath.Join(dir, c.Args[0])
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program, nil
		}
	}
	return "", fs.ErrNotExist
}

// KillOrphans ends the adopted processes, whoever started them.
func (r *Reaper) KillOrphans() { killAll(func() []int { return withDescendants(r.orphans("", 0)) }) }

// orphans lists the adopted processes that are in a session or have a marker. All have the empty marker.
func (r *Reaper) orphans(marker string, session int) []int {
	r.mu.Lock()
	var adopted []int
	for _, pid := range adoptedChildren() {
		if r.running[pid] == nil {
			adopted = append(adopted, pid)
		}
	}
	r.mu.Unlock()
	var found []int
	for _, pid := range adopted {
		if marker == "" || sessionOf(pid) == session || hasVariable(pid, marker) {
			found = append(found, pid)
		}
	}
	return found
}

// killAll kills until none is left, since a process can fork as it is killed. It gives up on one that will not die.
func killAll(list func() []int) {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		pids := list()
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have gone.
		}
		time.Sleep(pause)
	}
}

// Process is a command that has started, with its descendants.
type Process struct {
	reaper *Reaper
	pid    int
	marker string

	// status and usage are set before exited is closed.
	exited chan struct{}
	status syscall.WaitStatus
	usage  syscall.Rusage

	mu   sync.Mutex
	peak int64
}

// Exited is closed when the command's first process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends a signal to the first process, as a container's runtime does.
func (p *Process) Signal(s syscall.Signal) {
	p.reaper.mu.Lock()
	defer p.reaper.mu.Unlock()
	if p.reaper.running[p.pid] == p {
		_ = syscall.Kill(p.pid, s) // It may be ending.
	}
}

// Finish kills whatever is left of the command. It returns the exit code, which is 128+n after signal n.
func (p *Process) Finish() (int, protocol.Usage) {
	_ = syscall.Kill(-p.pid, syscall.SIGKILL) // The group is usually empty.
	<-p.exited
	killAll(p.family)

	p.mu.Lock()
	defer p.mu.Unlock()
	usage := protocol.Usage{
		// The kernel knows the peak of the largest process, which it starts at the agent's own. Samples add processes up.
		PeakMemory: max(p.peak, p.usage.Maxrss*maxrssUnit),
		CPUSeconds: time.Duration(p.usage.Utime.Nano() + p.usage.Stime.Nano()).Seconds(),
	}
	if p.status.Signaled() {
		return 128 + int(p.status.Signal()), usage
	}
	return p.status.ExitStatus(), usage
}

// Memory returns how many bytes the command holds that the kernel cannot take back. It is 0 except on Linux.
// A page that processes share counts for each of them, until the sum passes limit and is worth the cost of exactness.
func (p *Process) Memory(limit int64) int64 {
	family := p.family()
	total := sum(family, residentMemory)
	if total > limit && len(family) > 1 {
		total = sum(family, proportionalMemory)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.peak = max(p.peak, total)
	return total
}

func (p *Process) family() []int {
	roots := p.reaper.orphans(p.marker, p.pid)
	select {
	case <-p.exited:
	default:
		roots = append(roots, p.pid)
	}
	return withDescendants(roots)
}

func withDescendants(pids []int) []int {
	for i := 0; i < len(pids); i++ {
		pids = append(pids, childrenOf(pids[i])...)
	}
	return pids
}

func sum(pids []int, measure func(pid int) int64) (total int64) {
	for _, pid := range pids {
		total += measure(pid)
	}
	return total
}
