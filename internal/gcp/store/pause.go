package store

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

type pausesDocument struct {
	Triggers map[string]job.Pause `firestore:"feeds"`
}

// Pauses returns the standing of each feed that has one.
func (s *Store) Pauses(ctx context.Context) (map[string]job.Pause, error) {
	var doc pausesDocument
	_, err := read(ctx, s.settings.Doc("pauses"), &doc)
	return doc.Triggers, err
}

// SavePauses needs no condition: the next sweep corrects a stale write.
func (s *Store) SavePauses(ctx context.Context, pauses map[string]job.Pause) error {
	return overwrite(ctx, s.settings.Doc("pauses"), pausesDocument{pauses})
}

// CountSince counts the jobs of a feed, or all jobs for "", that were created after a time.
func (s *Store) CountSince(ctx context.Context, feed string, since time.Time) (int64, error) {
	query := s.allShards()
	if feed != "" {
		query = query.Where("tags", "array-contains", triggerTag+feed)
	}
	return count(ctx, query.Where("createdAt", ">", since).OrderBy("createdAt", firestore.Desc))
}

// PausedTriggers returns the feeds of the jobs that are paused.
func (s *Store) PausedTriggers(ctx context.Context) (feeds []string, err error) {
	err = s.skipScan(ctx, "pauseKey", "", func(feed string) (string, error) {
		feeds = append(feeds, feed)
		return feed, nil
	})
	return feeds, err
}

// Paused returns up to limit paused jobs of a feed.
func (s *Store) Paused(ctx context.Context, feed string, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.jobs.Where("pauseKey", "==", feed).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the paused jobs of %s: %w", feed, err)
	}
	return ids, nil
}
