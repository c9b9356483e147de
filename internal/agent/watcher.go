package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/agent/process"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/staging"
)

const (
	// watchInterval is the time between looks at memory and disk, and closeInterval that while memory is over half used.
	watchInterval = 100 * time.Millisecond
	closeInterval = 20 * time.Millisecond
	// maxMemoryMargin bounds how far below the container's limit the agent acts.
	maxMemoryMargin = 256 << 20
)

// errNoMemory ends a pack whose memory has gone to no job's processes.
var errNoMemory = errors.New("the pack's memory ran out, though no running job has much of it: look for files left in /dev/shm")

// watcher stops a job that takes too much memory or disk, before the kernel or the kubelet stops the whole container.
type watcher struct {
	folder string
	limits protocol.Pack
	cgroup process.Cgroup
	// endPack stops all jobs and reports none of them, so that they go to another machine.
	endPack context.CancelCauseFunc
	// freeAtStart is what the disk had free before the first job.
	freeAtStart footprint

	mu    sync.Mutex
	runs  map[*watched]bool
	added int

	// diskMu is held while a full disk is put down to a job.
	diskMu sync.Mutex
	// fullDisks counts the times that the disk was found full.
	fullDisks atomic.Int64
}

// watched is a run of a job.
type watched struct {
	folder string
	stop   context.CancelCauseFunc
	// fullDisks is the watcher's count at the start.
	fullDisks int64
	// process is set while the command runs.
	process   atomic.Pointer[process.Process]
	uploading atomic.Bool
	// wasOver is set if the last sample was above the job's memory.
	wasOver bool
}

func newWatcher(folder string, limits protocol.Pack, endPack context.CancelCauseFunc) *watcher {
	if limits.Memory <= 0 {
		limits.Memory = math.MaxInt64
	}
	w := &watcher{folder: folder, limits: limits, cgroup: process.FindCgroup(), endPack: endPack, runs: map[*watched]bool{}}
	w.freeAtStart, _ = w.space()
	return w
}

// add names a new folder for a run, and watches it until remove.
func (w *watcher) add(stop context.CancelCauseFunc) *watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.added++
	run := &watched{folder: filepath.Join(w.folder, strconv.Itoa(w.added)), stop: stop, fullDisks: w.fullDisks.Load()}
	w.runs[run] = true
	return run
}

// remove deletes a run's files. It is watched until they are gone, so that no other is blamed for the room they take.
func (w *watcher) remove(run *watched) {
	removeFolder(run.folder)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.runs, run)
}

func (w *watcher) list() []*watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.runs))
}

func (w *watcher) watchMemory(ctx context.Context) {
	var victim *watched
	wasShort := false
	limit := w.cgroup.Limit
	leastToBlame := min(w.limits.Memory, limit/int64(w.limits.Parallel)) / 2
	for pause := watchInterval; sleep(ctx, pause); {
		largest, most := w.checkEachMemory()
		used := w.cgroup.Memory()
		// The last victim's memory may not be free yet.
		isFreeing := victim != nil && victim.process.Load() != nil
		isShort := limit > 0 && used > limit-min(limit/20, maxMemoryMargin) && !isFreeing
		switch {
		case isShort && most > leastToBlame:
			victim = largest
			victim.stop(exceeded(protocol.OutOfMemory, "the pack's memory ran out, and this job had the most", most))
		case isShort && wasShort: // One sample may have caught a job in the act of ending.
			w.endPack(errNoMemory)
		}
		wasShort = isShort && most <= leastToBlame
		pause = watchInterval
		if most > w.limits.Memory/2 || used > limit/2 {
			pause = closeInterval
		}
	}
}

// checkEachMemory stops the jobs that are above their own limit, and returns the largest job with its size.
func (w *watcher) checkEachMemory() (largest *watched, most int64) {
	for _, run := range w.list() {
		running := run.process.Load()
		if running == nil {
			continue
		}
		used := running.Memory(w.limits.Memory)
		// It takes two samples, since a process counts twice for the moment in which it starts another.
		isOver := used > w.limits.Memory
		if isOver && run.wasOver {
			run.stop(exceeded(protocol.OutOfMemory, "the job used more than its "+size(w.limits.Memory)+" of memory", used))
		}
		run.wasOver = isOver
		if used > most {
			largest, most = run, used
		}
	}
	return largest, most
}

func exceeded(reason protocol.Reason, what string, used int64) error {
	return &staging.Failure{Reason: reason, Message: fmt.Sprintf("%s: %s", what, size(used))}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
