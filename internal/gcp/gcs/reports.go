package gcs

import (
	"context"
	"fmt"
	"io"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Names lists the objects in a folder, and in the folders within it.
func (b *Bucket) Names(ctx context.Context, folder api.Location) ([]string, error) {
	var names []string
	for o, err := range b.List(ctx, folder) {
		if isAbsent(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		names = append(names, o.Name)
	}
	return names, nil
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
