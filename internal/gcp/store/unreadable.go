package store

import (
	"context"
	"fmt"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

// Reporter is told of each record that a read skips. Several goroutines may call it at once.
type Reporter func(ctx context.Context, skipped *job.UnreadableError)

// Reporting returns a store on the same database that tells report of the records that it skips.
func (s *Store) Reporting(report Reporter) *Store {
	reporting := *s
	reporting.report = report
	return &reporting
}

// readRecord decodes a document. It also refuses damage that leaves valid JSON, where that would crash a reader.
func readRecord(snapshot *firestore.DocumentSnapshot) (job.Record, *job.UnreadableError) {
	id := snapshot.Ref.ID
	record, err := decode(snapshot)
	switch {
	case err != nil:
		return job.Record{}, &job.UnreadableError{ID: id, Err: err}
	case record.ID != id:
		return job.Record{}, damaged(id, "it does not hold the job's id")
	case record.LacksTarget():
		return job.Record{}, damaged(id, "its spec lacks the job's target")
	}
	return record, nil
}

func damaged(id, how string) *job.UnreadableError {
	return &job.UnreadableError{ID: id, Err: fmt.Errorf("decode job %s: the record is damaged: %s", id, how)}
}

// readOrSkip returns a document's record, or reports why it cannot.
func (s *Store) readOrSkip(ctx context.Context, snapshot *firestore.DocumentSnapshot) (job.Record, bool) {
	record, unreadable := readRecord(snapshot)
	if unreadable != nil {
		s.report(ctx, unreadable)
	}
	return record, unreadable == nil
}

// field returns a value that stands beside the record, or zero if it is absent or of another type.
func field[T any](snapshot *firestore.DocumentSnapshot, name string) T {
	stored, _ := snapshot.DataAt(name)
	value, _ := stored.(T)
	return value
}

// first returns a query's first records. It reads on past those that cannot be decoded, or that do not fit.
func (s *Store) first(ctx context.Context, query firestore.Query, limit int, fits func(*job.Record) bool) ([]job.Record, error) {
	var records []job.Record
	for len(records) < limit {
		wanted := limit - len(records)
		snapshots, err := run(ctx, query.Limit(wanted))
		if err != nil {
			return nil, err
		}
		for _, snapshot := range snapshots {
			if record, ok := s.readOrSkip(ctx, snapshot); ok && fits(&record) {
				records = append(records, record)
			}
		}
		if len(snapshots) < wanted {
			break
		}
		query = query.StartAfter(snapshots[len(snapshots)-1])
	}
	return records, nil
}
