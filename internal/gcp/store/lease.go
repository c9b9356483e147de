package store

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

type leaseDocument struct {
	Until time.Time `firestore:"until"`
}

// Lease returns a lease, which is zero if nobody has ever held it.
func (s *Store) Lease(ctx context.Context, key string) (job.Lease, error) {
	var doc leaseDocument
	version, err := read(ctx, s.client.Collection("leases").Doc(key), &doc)
	return job.Lease{Until: doc.Until, Version: version}, err
}

// SaveLease stores a lease and updates its version, on the same condition as Save.
func (s *Store) SaveLease(ctx context.Context, key string, lease *job.Lease) error {
	writes, updates := s.newBatch(), []firestore.Update{{Path: "until", Value: lease.Until}}
	put(writes, s.client.Collection("leases").Doc(key), lease.Version, leaseDocument{lease.Until}, updates)
	results, err := commitWithResults(ctx, writes)
	if err != nil {
		return fmt.Errorf("write lease %s: %w", key, err)
	}
	lease.Version = results[0].UpdateTime
	return nil
}

// Watched returns one job for each namespace in which some job has a live attempt.
// It skips records that cannot be decoded, since the watcher reads the namespace from the record.
func (s *Store) Watched(ctx context.Context) (ids []string, _ error) {
	for query := s.between("watchKey", "", past("")); ; {
		found, err := run(ctx, query.Limit(1))
		if err != nil {
			return ids, fmt.Errorf("find the jobs on clusters: %w", err)
		}
		if len(found) == 0 {
			return ids, nil
		}
		if record, ok := s.readOrSkip(ctx, found[0]); ok {
			ids = append(ids, record.ID)
			query = s.between("watchKey", field[string](found[0], "watchKey"), past(""))
		} else {
			query = query.StartAfter(found[0])
		}
	}
}
