package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Names lists the objects in a folder, and in the folders within it.
func (b *Bucket) Names(ctx context.Context, folder api.Location) ([]string, error) {
	bucket, err := b.handle(ctx, folder.Bucket)
	if err != nil {
		return nil, err
	}
	var names []string
	for objects := bucket.Objects(ctx, &storage.Query{Prefix: folder.Name}); ; {
		switch attrs, err := objects.Next(); {
		case errors.Is(err, iterator.Done), isAbsent(err):
			return names, nil
		case err != nil:
			return nil, fmt.Errorf("list %s: %w", folder, err)
		default:
			names = append(names, attrs.Name)
		}
	}
}

// ReadRange returns up to length bytes of an object from an offset on, or job.ErrNoObject.
func (b *Bucket) ReadRange(ctx context.Context, at api.Location, offset, length int64) ([]byte, error) {
	bucket, err := b.handle(ctx, at.Bucket)
	if err != nil {
		return nil, err
	}
	reader, err := bucket.Object(at.Name).NewRangeReader(ctx, offset, length)
	if isAbsent(err) {
		err = job.ErrNoObject
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", at, err)
	}
	defer reader.Close()
	return io.ReadAll(reader)
}
