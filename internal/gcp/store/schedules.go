package store

import (
	"context"
	"fmt"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

// schedulesDocument has all the schedules, so that an idle sweep reads once however many there are.
type schedulesDocument struct {
	ByName map[string]job.ScheduleState `firestore:"byName"`
}

// Schedules returns the state of each schedule that a sweep has seen.
func (s *Store) Schedules(ctx context.Context) (job.Schedules, error) {
	var doc schedulesDocument
	version, err := read(ctx, s.settings.Doc("schedules"), &doc)
	return job.Schedules{ByName: doc.ByName, Version: version}, err
}

// SaveSchedules returns job.ErrConflict unless the version is the stored one.
func (s *Store) SaveSchedules(ctx context.Context, all job.Schedules) error {
	writes, updates := s.newBatch(), []firestore.Update{{Path: "byName", Value: all.ByName}}
	put(writes, s.settings.Doc("schedules"), all.Version, schedulesDocument{all.ByName}, updates)
	if err := commit(ctx, writes); err != nil {
		return fmt.Errorf("write the schedules: %w", err)
	}
	return nil
}

// forgetSchedules is for a configuration without any, whose sweeps do not look at them.
// One that is put back later then counts as new, and does not run for the time between.
func (s *Store) forgetSchedules(ctx context.Context) error {
	all, err := s.Schedules(ctx)
	if err != nil || len(all.ByName) == 0 {
		return err
	}
	clear(all.ByName)
	return s.SaveSchedules(ctx, all)
}
