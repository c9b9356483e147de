// Package gcs reads from Cloud Storage what Chute needs to know about a job:
// its job file, whether its inputs and outputs are there, and its result.
//
// A job's service account may reach buckets that Chute's may not. A file that Chute
// may not read counts as present, with a warning if it is an output.
package gcs

import (
	"context"
	"fmt"
	"io"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/api"
)

// Bucket reads objects with Chute's own credentials.
type Bucket struct {
	client  *storage.Client
	billing Billing
}

// New returns a reader of every bucket that the client can reach.
func New(client *storage.Client) *Bucket { return &Bucket{client: client, billing: FixedBilling(nil)} }

// Read returns up to limit bytes of an object, of the given generation unless
// that is 0. It returns job.ErrNoObject if that is gone.
func (b *Bucket) Read(ctx context.Context, at api.Location, generation, limit int64) ([]byte, error) {
	// This asks for no range, which Cloud Storage would ignore for a gzipped object.
	reader, err := b.open(ctx, at, generation, 0, toEnd)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(io.LimitReader(reader, limit))
}

// ReadRange returns up to length bytes of an object from an offset on, or job.ErrNoObject.
func (b *Bucket) ReadRange(ctx context.Context, at api.Location, offset, length int64) ([]byte, error) {
	reader, err := b.open(ctx, at, 0, offset, length)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

// toEnd is the length of a range that has no end.
const toEnd = -1

func (b *Bucket) open(ctx context.Context, at api.Location, generation, offset, length int64) (io.ReadCloser, error) {
	bucket, err := b.handle(ctx, at.Bucket)
	if err != nil {
		return nil, err
	}
	object := bucket.Object(at.Name)
	if generation != 0 {
		object = object.Generation(generation)
	}
	reader, err := object.NewRangeReader(ctx, offset, length)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", at, readError(err))
	}
	return reader, nil
}
