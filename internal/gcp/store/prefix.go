package store

import (
	"context"
	"fmt"

	"cloud.google.com/go/firestore"
)

// WithPrefix returns up to limit ids that start with prefix, in order.
func (s *Store) WithPrefix(ctx context.Context, prefix string, limit int) ([]string, error) {
	query := s.jobs.OrderBy(firestore.DocumentID, firestore.Asc).StartAt(prefix).EndBefore(past(prefix))
	ids, err := findIDs(ctx, query.Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that start with %s: %w", prefix, err)
	}
	return ids, nil
}
