package agent

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/staging"
)

const (
	// measureInterval is the least time between two walks through the jobs' folders.
	measureInterval = time.Second
	// maxDiskMargin bounds the free space at which a disk counts as full.
	maxDiskMargin = 64 << 20
	// roomPatience is how long a job waits for a neighbour's files to be removed.
	roomPatience = 10 * time.Second
	// blockSize is the unit of Stat_t.Blocks.
	blockSize = 512
)

var (
	// errCrowdedOut is for a job that failed while the disk was full of what was not in its folder.
	errCrowdedOut = errors.New("the disk that the job shares was full")
	// errFilledDisk takes its place for a job that has the pack to itself.
	errFilledDisk = &staging.Failure{Reason: protocol.DiskFull, Message: "the disk filled up"}
	// errNoRoom ends a pack whose disk stays full.
	errNoRoom = errors.New("the pack's disk stays full: look for files left outside the jobs' folders")
)

// footprint is what a folder takes up, or what a disk has of each.
type footprint struct{ bytes, files int64 }

func (w *watcher) watchDisk(ctx context.Context) {
	measureAt := time.Now().Add(measureInterval)
	for sleep(ctx, watchInterval) {
		w.checkFullDisk()
		begun := time.Now()
		if w.limits.Disk == 0 || begun.Before(measureAt) {
			continue
		}
		for _, run := range w.list() {
			if used := measure(run.folder).bytes; used > w.limits.Disk && !run.uploading.Load() {
				run.stop(exceeded(protocol.DiskFull, "the job used more than its "+size(w.limits.Disk)+" of disk", used))
			}
		}
		// Jobs with very many files must not keep the agent walking.
		measureAt = time.Now().Add(max(measureInterval, 20*time.Since(begun)))
	}
}

// checkFullDisk stops the job that has the most of a full disk, unless it has too little to be the cause.
func (w *watcher) checkFullDisk() {
	w.diskMu.Lock()
	defer w.diskMu.Unlock()
	lacking := w.shortage()
	if lacking == (footprint{}) {
		return
	}
	w.fullDisks.Add(1)
	var largest *watched
	var most, all footprint
	for _, run := range w.list() {
		used := measure(run.folder)
		all.bytes += used.bytes
		all.files += used.files
		if lacking.bytes > 0 && used.bytes > max(most.bytes, lacking.bytes) ||
			lacking.bytes == 0 && used.files > max(most.files, lacking.files) {
			largest, most = run, used
		}
	}
	// The folders are the cause only if they have half of what the disk has lost since the pack began.
	free, _ := w.space()
	isInFolders := all.bytes >= (w.freeAtStart.bytes-free.bytes)/2
	if lacking.bytes == 0 {
		isInFolders = all.files >= (w.freeAtStart.files-free.files)/2
	}
	// The true cause may have been removed during the walk. A job that uploads will soon be gone.
	if isInFolders && largest != nil && !largest.uploading.Load() && w.shortage() != (footprint{}) {
		largest.stop(exceeded(protocol.DiskFull, "the pack's disk filled up, and this job had the most of it", most.bytes))
	}
}

// shortage returns the margin of bytes or of files that the disk no longer has free. It is zero while there is room.
func (w *watcher) shortage() footprint {
	free, total := w.space()
	if margin := min(total.bytes/20, maxDiskMargin); free.bytes < margin {
		return footprint{bytes: margin}
	}
	if margin := min(total.files/20, 1000); free.files < margin {
		return footprint{files: margin}
	}
	return footprint{}
}

// space returns zeros if the disk does not say.
func (w *watcher) space() (free, total footprint) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(w.folder, &disk); err != nil {
		return footprint{}, footprint{}
	}
	unit := uint64(disk.Bsize)
	count := func(n uint64) int64 { return int64(min(n, math.MaxInt64)) }
	return footprint{count(disk.Bavail * unit), count(disk.Ffree)}, footprint{count(disk.Blocks * unit), count(disk.Files)}
}

// metFullDisk reports whether the disk has been full during a run that has just failed.
func (w *watcher) metFullDisk(run *watched, wasRefusedRoom bool) bool {
	w.checkFullDisk()
	return wasRefusedRoom || w.fullDisks.Load() > run.fullDisks
}

// awaitRoom reports whether the disk has room again.
func (w *watcher) awaitRoom(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, roomPatience)
	defer cancel()
	for sleep(ctx, watchInterval) {
		if w.shortage() == (footprint{}) {
			return true
		}
	}
	return false
}

// measure passes over what it cannot read, since a job changes its folder meanwhile.
func measure(folder string) (used footprint) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		var info syscall.Stat_t
		if syscall.Lstat(path, &info) == nil {
			used.bytes += info.Blocks * blockSize
			used.files++
		}
		return nil
	})
	return used
}

// removeFolder also removes folders that a job has made read-only. What is still left goes with the container.
func removeFolder(folder string) {
	if os.RemoveAll(folder) == nil {
		return
	}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(folder)
}
