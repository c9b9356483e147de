package bucketcopy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/local/diskretry"
)

const uploadTimeout = 10 * time.Minute

// stagedFile is a file or a symbolic link in a writable volume.
type stagedFile struct {
	local  string
	info   fs.FileInfo
	object *storage.ObjectHandle
}

// A Snapshot is the state of some volumes before a task runs.
type Snapshot struct {
	volumes []Volume
	files   map[string]stagedFile
	// fixed are the folders that are too large to rename.
	fixed []fixedFolder
}

// TakeSnapshot notes the files in the volumes, which are already filled.
func TakeSnapshot(volumes []Volume) (Snapshot, error) {
	files, err := writableFiles(volumes)
	if err != nil {
		return Snapshot{}, err
	}
	fixed, err := fixedFolders(volumes, files)
	return Snapshot{volumes, files, fixed}, err
}

// writableFiles lists the files in the writable buckets, by their paths on this machine.
func writableFiles(volumes []Volume) (map[string]stagedFile, error) {
	files := map[string]stagedFile{}
	for _, v := range volumes {
		if v.ReadOnly || v.Bucket == nil {
			continue
		}
		err := filepath.WalkDir(v.Source, func(local string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink {
				return err
			}
			info, err := entry.Info()
			if err == nil {
				files[local] = stagedFile{local, info, v.Bucket.Object(path.Join(v.Folder, local[len(v.Source)+1:]))}
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list the files in %s: %w", v.Target, err)
		}
	}
	return files, nil
}

// Upload makes the buckets match what the task has done since the snapshot. Each file that the task
// wrote becomes a new generation, whatever its content, and no other file does.
//
// It outlasts ctx: a real mount writes through, so even a task that was killed leaves its files.
// Only the wait for room on a full disk ends with ctx.
func (s Snapshot) Upload(ctx context.Context) error {
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), uploadTimeout)
	defer cancel()
	after, err := writableFiles(s.volumes)
	if err != nil {
		return err
	}
	if err := s.checkRenames(after); err != nil {
		return err
	}
	for local, file := range s.files {
		if _, kept := after[local]; kept {
			continue
		}
		if err := file.object.Delete(writing); err != nil && !errors.Is(err, storage.ErrObjectNotExist) {
			return fmt.Errorf("delete %s: %w", file.uri(), err)
		}
	}
	// A marker must not arrive before the files that it vouches for, or without them.
	for _, file := range slices.SortedFunc(maps.Values(after), inOrderOfWriting) {
		if before, existed := s.files[file.local]; existed && isUntouched(before.info, file.info) {
			continue
		}
		if err := diskretry.Retry(ctx, func() error { return file.upload(writing) }); err != nil {
			return fmt.Errorf("write %s: %w", file.uri(), err)
		}
	}
	return nil
}

// isUntouched also notices a file that was replaced by one with the same time, as `cp -p` and `mv` can leave it.
func isUntouched(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()) && before.Size() == after.Size()
}

// inOrderOfWriting puts a marker last among the files of one tick of the file system's clock.
func inOrderOfWriting(a, b stagedFile) int {
	rank := func(f stagedFile) int {
		if protocol.IsMarker(f.local) {
			return 1
		}
		return 0
	}
	if order := a.info.ModTime().Compare(b.info.ModTime()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.local, b.local))
}

func (f stagedFile) uri() string {
	return "gs://" + f.object.BucketName() + "/" + f.object.ObjectName()
}

func (f stagedFile) upload(ctx context.Context) error {
	if f.info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(f.local)
		if err != nil {
			return err
		}
		return f.write(ctx, strings.NewReader(target), map[string]string{linkTargetKey: target, isLinkKey: "true"})
	}
	file, err := os.Open(f.local)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.write(ctx, file, nil)
}

func (f stagedFile) write(ctx context.Context, content io.Reader, metadata map[string]string) error {
	// Cancelling abandons an upload. Closing it would store the part that was read.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	writer := f.object.NewWriter(ctx)
	writer.ChunkSize = 0 // One request, without a 16 MiB buffer for each file.
	writer.Metadata = metadata
	if _, err := io.Copy(writer, content); err != nil {
		return err
	}
	return writer.Close()
}
