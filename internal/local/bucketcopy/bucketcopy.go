// Package bucketcopy stands in for Cloud Storage FUSE. A bucket is not mounted,
// but copied: before a task starts, the files and folders that its variables
// point at; after it ends, the files that it changed.
package bucketcopy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/internal/local/runner"
)

// A Volume is one of a task's volumes, as a folder on this machine.
type Volume struct {
	runner.Mount
	// Bucket is nil for a disk.
	Bucket *storage.BucketHandle
	// Folder is the part of the bucket that the volume shows; empty for all of it.
	Folder string
	// RenameLimit is the most objects in a folder that may be renamed.
	RenameLimit int
	// Cache is a folder on the same disk as Source, which keeps one copy of the agent for all tasks.
	Cache string
}

// SetOption takes one of gcsfuse's options, named without dashes. Most mean nothing to a copy.
func (v *Volume) SetOption(name, value string) (err error) {
	switch name {
	case "only-dir":
		v.Folder = strings.Trim(value, "/")
	case "billing-project":
		v.Bucket = v.Bucket.UserProject(value)
	case "rename-dir-limit":
		v.RenameLimit, err = strconv.Atoi(value)
	}
	return err
}

// Fill makes the volume's folder, and copies into it what the variables point at.
func (v Volume) Fill(ctx context.Context, env map[string]string) error {
	if err := v.makeFolder(); err != nil || v.Bucket == nil {
		return err
	}
	if _, err := v.Bucket.Attrs(ctx); err != nil {
		return fmt.Errorf("bucket %s: %w", v.Bucket.BucketName(), err)
	}
	return v.Fetch(ctx, env)
}

func (v Volume) makeFolder() error {
	if err := os.MkdirAll(v.Source, 0o700); err != nil {
		return err
	}
	// The image's user can be anyone, and the folder above keeps other users out.
	return os.Chmod(v.Source, 0o777)
}

// CopyFrom is Fill from a volume that is filled already, and makes no call to Storage.
func (v Volume) CopyFrom(filled Volume) error {
	if err := v.makeFolder(); err != nil {
		return err
	}
	return filepath.WalkDir(filled.Source, func(local string, entry fs.DirEntry, err error) error {
		if err != nil || local == filled.Source {
			return err
		}
		rel := local[len(filled.Source)+1:]
		if entry.IsDir() {
			return v.storeFolder(rel)
		}
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(local)
			if err != nil {
				return err
			}
			return v.storeLink(rel, target)
		}
		content, err := os.Open(local)
		if err != nil {
			return err
		}
		defer content.Close()
		return v.store(rel, content)
	})
}

// openWith returns the volume with a folder made in it. The root keeps a link from leading a copy elsewhere.
func (v Volume) openWith(folder string) (*os.Root, error) {
	root, err := os.OpenRoot(v.Source)
	if err != nil {
		return nil, err
	}
	if err := root.MkdirAll(folder, 0o777); err != nil {
		closeErr := root.Close()
		return nil, errors.Join(err, closeErr)
	}
	return root, nil
}

func (v Volume) storeFolder(rel string) error {
	root, err := v.openWith(rel)
	if err != nil {
		return err
	}
	return root.Close()
}

func (v Volume) storeLink(rel, target string) error {
	root, err := v.openWith(path.Dir(rel))
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Symlink(target, rel)
}

// store lets anyone run the file, as the mount's options do.
func (v Volume) store(rel string, content io.Reader) error {
	mode := fs.FileMode(0o777)
	if v.ReadOnly {
		mode = 0o555
	}
	root, err := v.openWith(path.Dir(rel))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := writeNew(root, rel, content); err != nil {
		return err
	}
	if err := root.Chmod(rel, mode); err != nil {
		return err
	}
	// An old time makes any later write show, however coarse the file system's clock.
	return root.Chtimes(rel, time.Time{}, time.Now().Add(-time.Minute))
}

func writeNew(root *os.Root, rel string, content io.Reader) error {
	file, err := root.OpenFile(rel, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	closeErr := file.Close()
	return errors.Join(err, closeErr)
}
