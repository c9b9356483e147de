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
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/internal/local/runner"
)

// A Volume is one of a task's volumes, as a folder on this machine.
type Volume struct {
	runner.Mount
	// Bucket is nil for a disk.
	Bucket *storage.BucketHandle
	// Folder is the part of the bucket that the volume shows; empty for all of it.
	Folder string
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
	files := os.DirFS(filled.Source)
	return fs.WalkDir(files, ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.Open(rel)
		if err != nil {
			return err
		}
		defer content.Close()
		return v.store(rel, content)
	})
}

// Fetch adds to a filled volume what further variables point at.
func (v Volume) Fetch(ctx context.Context, env map[string]string) error {
	for _, value := range env {
		if rel, inside := v.Rel(value); inside && v.Bucket != nil {
			if err := v.fetch(ctx, rel); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch copies the object at rel or, if there is none, those in the folder of that name.
func (v Volume) fetch(ctx context.Context, rel string) error {
	prefix := strings.TrimPrefix(path.Join(v.Folder, rel)+"/", "./")
	if rel != "." {
		if err := v.fetchObject(ctx, path.Join(v.Folder, rel)); !errors.Is(err, storage.ErrObjectNotExist) {
			return err
		}
	}
	for objects := v.Bucket.Objects(ctx, &storage.Query{Prefix: prefix}); ; {
		object, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return nil
		}
		if err == nil {
			err = v.fetchObject(ctx, object.Name)
		}
		if err != nil && !errors.Is(err, storage.ErrObjectNotExist) {
			return err
		}
	}
}

func (v Volume) fetchObject(ctx context.Context, name string) error {
	object, err := v.Bucket.Object(name).NewReader(ctx)
	if err != nil {
		return err
	}
	defer object.Close()
	return v.store(strings.TrimPrefix(name, v.Folder), object)
}

func (v Volume) store(rel string, content io.Reader) error {
	local, mode := filepath.Join(v.Source, rel), fs.FileMode(0o666)
	if v.ReadOnly {
		mode = 0o444
	}
	if err := os.MkdirAll(filepath.Dir(local), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return nil // Another variable points here too.
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Chmod(local, mode); err != nil {
		return err
	}
	// An old time makes any later write show, however coarse the file system's clock.
	return os.Chtimes(local, time.Time{}, time.Now().Add(-time.Minute))
}
