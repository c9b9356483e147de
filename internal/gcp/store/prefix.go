package store

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"
)

// WithPrefix returns up to limit ids that start with prefix, in order.
func (s *Store) WithPrefix(ctx context.Context, prefix string, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.startingWith(prefix).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that start with %s: %w", prefix, err)
	}
	return ids, nil
}

// ArrivalsWithPrefix is WithPrefix with the time at which each job was recorded. That is zero for an early cancel.
func (s *Store) ArrivalsWithPrefix(ctx context.Context, prefix string, limit int) ([]Cursor, error) {
	snapshots, err := run(ctx, s.startingWith(prefix).Select("createdAt").Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that start with %s: %w", prefix, err)
	}
	arrivals := make([]Cursor, len(snapshots))
	for i, snapshot := range snapshots {
		arrivals[i] = Cursor{field[time.Time](snapshot, "createdAt"), snapshot.Ref.ID}
	}
	return arrivals, nil
}

func (s *Store) startingWith(prefix string) firestore.Query {
	return s.jobs.OrderBy(firestore.DocumentID, firestore.Asc).StartAt(prefix).EndBefore(past(prefix))
}
