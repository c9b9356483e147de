package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

func readOnlySources(mounts []Mount) (sources []string) {
	for _, m := range mounts {
		if m.ReadOnly {
			sources = append(sources, m.Source)
		}
	}
	return sources
}

// folderLocks keeps folders from being written while any task uses them, and lets them be removed afterwards.
type folderLocks struct {
	mu    sync.Mutex
	users map[string]int
}

// whileLocked calls run such that the processes which it starts can add, remove and rename nothing in the folders.
func (l *folderLocks) whileLocked(folders []string, run func()) {
	if len(folders) == 0 {
		run()
		return
	}
	l.lock(folders)
	defer l.unlock(folders)
	boundByPermissions(run)
}

func (l *folderLocks) lock(folders []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == nil {
		l.users = map[string]int{}
	}
	for _, folder := range folders {
		l.users[folder]++
		if l.users[folder] == 1 {
			chmodFolders(folder, 0o555)
		}
	}
}

func (l *folderLocks) unlock(folders []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, folder := range folders {
		l.users[folder]--
		if l.users[folder] == 0 {
			delete(l.users, folder)
			Unlock(folder)
		}
	}
}

// Unlock makes the folders under root removable. A machine that stops during a task leaves some that are not.
func Unlock(root string) { chmodFolders(root, 0o755) }

// chmodFolders does what it can. A file system without permissions should still run tasks.
func chmodFolders(root string, mode fs.FileMode) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, mode)
		}
		return nil
	})
}
