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

// Pauses returns the pause of each trigger that has one.
func (s *Store) Pauses(ctx context.Context) (map[string]job.Pause, error) {
	var doc pausesDocument
	_, err := read(ctx, s.settings.Doc("pauses"), &doc)
	return doc.Triggers, err
}

// SavePauses needs no condition: the next sweep corrects a stale write.
func (s *Store) SavePauses(ctx context.Context, pauses map[string]job.Pause) error {
	return overwrite(ctx, s.settings.Doc("pauses"), pausesDocument{pauses})
}

// CountSince counts the jobs of a trigger, or all jobs for "", that were created after a time.
func (s *Store) CountSince(ctx context.Context, trigger string, since time.Time) (int64, error) {
	query := s.allShards()
	if trigger != "" {
		query = query.Where("tags", "array-contains", triggerTag+trigger)
	}
	return count(ctx, query.Where("createdAt", ">", since).OrderBy("createdAt", firestore.Desc))
}

// PausedTriggers returns the triggers of the jobs that are paused.
func (s *Store) PausedTriggers(ctx context.Context) (triggers []string, err error) {
	err = s.skipScan(ctx, "pauseKey", "", func(trigger string) (string, error) {
		triggers = append(triggers, trigger)
		return trigger, nil
	})
	return triggers, err
}

// Paused returns up to limit paused jobs of a trigger.
func (s *Store) Paused(ctx context.Context, trigger string, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.jobs.Where("pauseKey", "==", trigger).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the paused jobs of %s: %w", trigger, err)
	}
	return ids, nil
}
