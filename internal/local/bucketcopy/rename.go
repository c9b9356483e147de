package bucketcopy

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// fixedFolder is a folder with more objects than gcsfuse would rename.
type fixedFolder struct {
	local  string
	info   fs.FileInfo
	volume Volume
}

func fixedFolders(volumes []Volume, files map[string]stagedFile) (fixed []fixedFolder, _ error) {
	for _, v := range volumes {
		counts := map[string]int{}
		for local := range files {
			for dir := filepath.Dir(local); strings.HasPrefix(dir, v.Source+"/"); dir = filepath.Dir(dir) {
				counts[dir]++
			}
		}
		for dir, count := range counts {
			if count <= v.RenameLimit {
				continue
			}
			info, err := os.Lstat(dir)
			if err != nil {
				return nil, err
			}
			fixed = append(fixed, fixedFolder{dir, info, v})
		}
	}
	return fixed, nil
}

// checkRenames refuses, once the task is over, a rename that gcsfuse would have refused at the time.
// A folder that the task both made and renamed leaves no trace of that.
func (s Snapshot) checkRenames(after map[string]stagedFile) error {
	for _, folder := range s.fixed {
		if now, err := os.Lstat(folder.local); err == nil && os.SameFile(now, folder.info) {
			continue
		}
		if s.wasRenamed(folder, after) {
			return fmt.Errorf("rename %s: too many open files: Cloud Storage FUSE renames no folder of more than %d objects",
				folder.volume.Target+folder.local[len(folder.volume.Source):], folder.volume.RenameLimit)
		}
	}
	return nil
}

// wasRenamed looks for the folder under another name. It must still hold one
// of its files, since a new folder may get the inode of one that was removed.
func (s Snapshot) wasRenamed(folder fixedFolder, after map[string]stagedFile) bool {
	for local, file := range after {
		for dir := filepath.Dir(local); strings.HasPrefix(dir, folder.volume.Source+"/"); dir = filepath.Dir(dir) {
			before, existed := s.files[folder.local+local[len(dir):]]
			if !existed || !isUntouched(before.info, file.info) {
				continue
			}
			if now, err := os.Lstat(dir); err == nil && os.SameFile(now, folder.info) {
				return true
			}
		}
	}
	return false
}
