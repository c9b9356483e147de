// Package download copies objects into a local folder. It checks each copy, goes on from where an
// earlier run stopped, and writes nothing outside the folder.
package download

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// partialFolder holds the files that are not whole yet. No file's own path starts with a dot.
	partialFolder = ".chute-partial"
	parallelFiles = 16
)

var errChecksum = errors.New("the copy does not have the object's checksum")

// Source reads objects.
type Source interface {
	Open(ctx context.Context, v gcs.Version, offset int64) (io.ReadCloser, error)
}

// File is an object, and its path within the folder.
type File struct {
	gcs.Version
	Path string
}

// Outcome is what became of a file.
type Outcome struct {
	// Kept is set if an equal file was there already.
	Kept bool
	Err  error
}

// Folder is where files go.
type Folder struct {
	Root   *os.Root
	Source Source
	// Progress is told of each further number of bytes that are in place, from several goroutines.
	Progress func(bytes int64)
}

// Fetch returns an outcome for each file. One that fails does not stop the others.
func (f Folder) Fetch(ctx context.Context, files []File) []Outcome {
	outcomes := make([]Outcome, len(files))
	var group errgroup.Group
	group.SetLimit(parallelFiles)
	for i, file := range files {
		group.Go(func() error {
			outcomes[i] = f.fetch(ctx, file)
			return nil
		})
	}
	_ = group.Wait()                 // Each error is in its outcome.
	_ = f.Root.Remove(partialFolder) // It stays if there is anything to resume.
	return outcomes
}

func (f Folder) fetch(ctx context.Context, file File) Outcome {
	if ctx.Err() != nil {
		return Outcome{Err: ctx.Err()}
	}
	if f.has(file) {
		f.Progress(file.Size)
		return Outcome{Kept: true}
	}
	for _, folder := range []string{filepath.Dir(file.Path), partialFolder} {
		if err := f.Root.MkdirAll(folder, 0o777); err != nil {
			return Outcome{Err: err}
		}
	}
	partial := partialPath(file)
	write := f.complete
	if file.Gzipped {
		write = f.unpack
	}
	err := write(ctx, file, partial)
	if errors.Is(err, errChecksum) {
		err = f.complete(ctx, file, partial) // The part that was there may have been of another version.
	}
	if err != nil {
		return Outcome{Err: err}
	}
	return Outcome{Err: f.Root.Rename(partial, file.Path)}
}

func partialPath(file File) string {
	return filepath.Join(partialFolder, job.SHA256([]byte(file.String()+"\n"+file.Path)))
}

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// has reports whether the file is in place. One that cannot be read is not.
func (f Folder) has(file File) bool {
	if info, err := f.Root.Lstat(file.Path); err != nil || !info.Mode().IsRegular() || info.Size() != file.Size {
		return false
	}
	local, err := f.Root.Open(file.Path)
	if err != nil {
		return false
	}
	defer local.Close()
	sum := newChecksum()
	_, err = io.Copy(sum, local)
	return err == nil && sum.Sum32() == file.CRC32C
}

// complete adds to a partial file what it lacks. It removes one that turns out wrong.
func (f Folder) complete(ctx context.Context, file File, partial string) error {
	local, err := f.Root.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer local.Close()
	check := &checker{sum: newChecksum(), progress: f.Progress}
	if _, err := io.Copy(check, local); err != nil {
		return err
	}
	if check.size < file.Size {
		if err := f.copyRest(ctx, file, check.size, io.MultiWriter(local, check)); err != nil {
			return err
		}
	}
	if check.size == file.Size && check.sum.Sum32() == file.CRC32C {
		return local.Close()
	}
	f.Progress(-check.size)
	if err := f.Root.Remove(partial); err != nil {
		return err
	}
	return errChecksum
}

// unpack always starts again, since the object's size and checksum are not the file's. Gzip checks its own sum.
func (f Folder) unpack(ctx context.Context, file File, partial string) error {
	local, err := f.Root.Create(partial)
	if err != nil {
		return err
	}
	defer local.Close()
	if err := f.copyRest(ctx, file, 0, local); err != nil {
		return err
	}
	f.Progress(file.Size)
	return local.Close()
}

func (f Folder) copyRest(ctx context.Context, file File, offset int64, to io.Writer) error {
	content, err := f.Source.Open(ctx, file.Version, offset)
	if errors.Is(err, job.ErrNoObject) {
		return fmt.Errorf("it was replaced or deleted meanwhile: %w", err)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// checker sums up and reports the bytes of one copy.
type checker struct {
	sum      hash.Hash32
	size     int64
	progress func(int64)
}

func (c *checker) Write(data []byte) (int, error) {
	c.size += int64(len(data))
	c.progress(int64(len(data)))
	return c.sum.Write(data)
}
