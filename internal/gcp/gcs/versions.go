package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// Version is one generation of an object. Its size and checksum are those of the bytes as they are stored.
type Version struct {
	api.Location
	job.Stat
	Size   int64
	CRC32C uint32
	// Gzipped is set if its content encoding is gzip. It is then read unpacked, and only from its start.
	Gzipped bool
}

func versionOf(attrs *storage.ObjectAttrs) Version {
	return Version{
		Location: api.Location{Bucket: attrs.Bucket, Name: attrs.Name},
		Stat:     job.Stat{Generation: attrs.Generation, Written: writtenAt(attrs)},
		Size:     attrs.Size,
		CRC32C:   attrs.CRC32C,
		Gzipped:  attrs.ContentEncoding == "gzip",
	}
}

// Current returns the present version of an object, or job.ErrNoObject.
func (b *Bucket) Current(ctx context.Context, at api.Location) (Version, error) {
	attrs, err := b.attrs(ctx, at)
	if err != nil {
		return Version{}, err
	}
	return versionOf(attrs), nil
}

// FilesUnder returns the files whose names start with a prefix, in name order, without folder markers.
func (b *Bucket) FilesUnder(ctx context.Context, prefix api.Location) ([]Version, error) {
	files, _, err := b.FirstFilesUnder(ctx, prefix, math.MaxInt)
	return files, err
}

// FirstFilesUnder is FilesUnder among the first objects only. It reports whether there are more.
func (b *Bucket) FirstFilesUnder(ctx context.Context, prefix api.Location, most int) (files []Version, more bool, _ error) {
	bucket, err := b.handle(ctx, prefix.Bucket)
	if err != nil {
		return nil, false, err
	}
	objects := bucket.Objects(ctx, &storage.Query{Prefix: prefix.Name})
	for range most {
		switch attrs, err := objects.Next(); {
		case errors.Is(err, iterator.Done), isAbsent(err):
			return files, false, nil
		case err != nil:
			return nil, false, fmt.Errorf("list %s: %w", prefix, readError(err))
		case !rule.Ignored(ObjectOf(attrs)):
			files = append(files, versionOf(attrs))
		}
	}
	return files, objects.PageInfo().Remaining() > 0 || objects.PageInfo().Token != "", nil
}

// Open reads a version from an offset on. It returns job.ErrNoObject if that version is gone.
func (b *Bucket) Open(ctx context.Context, v Version, offset int64) (io.ReadCloser, error) {
	return b.open(ctx, v.Location, v.Generation, offset, toEnd)
}
