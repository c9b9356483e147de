package gcs

import (
	"context"
	"fmt"
	"iter"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// ObjectOf describes an object as its upload's notification would.
func ObjectOf(attrs *storage.ObjectAttrs) rule.Object {
	return rule.Object{
		Bucket: attrs.Bucket, Name: attrs.Name, Generation: attrs.Generation, Size: attrs.Size,
		ContentType: attrs.ContentType, Metadata: attrs.Metadata,
	}
}

// Stat describes an object as it is now, or returns job.ErrNoObject.
func (b *Bucket) Stat(ctx context.Context, at api.Location) (rule.Object, error) {
	attrs, err := b.attrs(ctx, at)
	if err != nil {
		return rule.Object{}, err
	}
	return ObjectOf(attrs), nil
}

func (b *Bucket) attrs(ctx context.Context, at api.Location) (*storage.ObjectAttrs, error) {
	bucket, err := b.handle(ctx, at.Bucket)
	if err != nil {
		return nil, err
	}
	attrs, err := bucket.Object(at.Name).Attrs(ctx)
	if err != nil {
		return nil, fmt.Errorf("look for %s: %w", at, readError(err))
	}
	return attrs, nil
}

// List yields every object whose name starts with folder.Name, which need not end in a slash, in name order.
func (b *Bucket) List(ctx context.Context, folder api.Location) iter.Seq2[rule.Object, error] {
	const pageSize = 1000 // The most that Cloud Storage returns at once.
	return func(yield func(rule.Object, error) bool) {
		for page, err := range b.Pages(ctx, folder, pageSize) {
			if err != nil {
				yield(rule.Object{}, err)
				return
			}
			for _, o := range page {
				if !yield(o, nil) {
					return
				}
			}
		}
	}
}

// Pages yields the objects whose names start with a prefix, up to size at a time.
func (b *Bucket) Pages(ctx context.Context, prefix api.Location, size int) iter.Seq2[[]rule.Object, error] {
	return func(yield func([]rule.Object, error) bool) {
		bucket, err := b.handle(ctx, prefix.Bucket)
		if err != nil {
			yield(nil, err)
			return
		}
		pager := iterator.NewPager(bucket.Objects(ctx, &storage.Query{Prefix: prefix.Name}), size, "")
		for {
			var page []*storage.ObjectAttrs
			next, err := pager.NextPage(&page)
			if err != nil {
				yield(nil, fmt.Errorf("list %s: %w", prefix, readError(err)))
				return
			}
			objects := make([]rule.Object, len(page))
			for i, attrs := range page {
				objects[i] = ObjectOf(attrs)
			}
			if !yield(objects, nil) || next == "" {
				return
			}
		}
	}
}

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
