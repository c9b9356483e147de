package gcs

import (
	"context"
	"fmt"

	"cloud.google.com/go/storage"
)

// Billing returns, for each requester-pays bucket, the project that pays.
type Billing func(context.Context) (map[string]string, error)

// FixedBilling is the Billing of a configuration or a job that is at hand.
func FixedBilling(projects map[string]string) Billing {
	return func(context.Context) (map[string]string, error) { return projects, nil }
}

// WithBilling returns a reader that can reach requester-pays buckets too.
// The checks of a job's files follow the job's spec instead, as its mounts do.
func (b *Bucket) WithBilling(billing Billing) *Bucket {
	return &Bucket{client: b.client, billing: billing}
}

// handle names a project only for a listed bucket, since Google bills a named project for any bucket.
func (b *Bucket) handle(ctx context.Context, name string) (*storage.BucketHandle, error) {
	projects, err := b.billing(ctx)
	if err != nil {
		return nil, fmt.Errorf("find out who pays for gs://%s: %w", name, err)
	}
	return b.client.Bucket(name).UserProject(projects[name]), nil
}
