// Package store keeps job records in Firestore.
//
// Every write is conditional on the copy that was read, so a stale worker
// changes nothing. A write whose reply is lost may have been applied; the
// caller finds out by reading again.
//
// A read of many records skips those that cannot be decoded. See [Store.Reporting].
package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/firestore"
	"github.com/dustin/go-humanize/english"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// callTimeout ends the client's own retries well before a push's ack deadline.
const callTimeout = 20 * time.Second

// Store is the database of one installation.
type Store struct {
	client         *firestore.Client
	jobs, settings *firestore.CollectionRef
	report         Reporter
}

// New returns a store on the client's database.
func New(client *firestore.Client) *Store {
	return &Store{
		client: client, jobs: client.Collection("jobs"), settings: client.Collection("settings"),
		report: func(context.Context, *job.UnreadableError) {},
	}
}

// Get returns a record, job.ErrNotFound, or a *job.UnreadableError.
func (s *Store) Get(ctx context.Context, id string) (job.Record, error) {
	snapshots, err := s.existing(ctx, []string{id})
	if err != nil {
		return job.Record{}, err
	}
	if len(snapshots) == 0 {
		return job.Record{}, fmt.Errorf("%s: %w", id, job.ErrNotFound)
	}
	record, unreadable := readRecord(snapshots[0])
	if unreadable != nil {
		return job.Record{}, unreadable
	}
	return record, nil
}

// GetAll returns those of the records that exist and can be decoded, by id.
func (s *Store) GetAll(ctx context.Context, ids []string) (map[string]job.Record, error) {
	snapshots, err := s.existing(ctx, ids)
	if err != nil {
		return nil, err
	}
	records := map[string]job.Record{}
	for _, snapshot := range snapshots {
		if record, ok := s.readOrSkip(ctx, snapshot); ok {
			records[record.ID] = record
		}
	}
	return records, nil
}

// existing returns the documents of those of the jobs that exist.
func (s *Store) existing(ctx context.Context, ids []string) ([]*firestore.DocumentSnapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var refs []*firestore.DocumentRef
	for _, id := range ids {
		if api.IsJobID(id) {
			refs = append(refs, s.jobs.Doc(id))
		}
	}
	if len(refs) == 0 {
		return nil, nil
	}
	snapshots, err := s.client.GetAll(ctx, refs)
	if err != nil {
		return nil, fmt.Errorf("read job %s: %w", ids[0], err)
	}
	return slices.DeleteFunc(snapshots, func(each *firestore.DocumentSnapshot) bool { return !each.Exists() }), nil
}

// Save stores a record and updates its version. It returns job.ErrConflict if
// the stored record is not the one that was read, or if a new one already exists.
func (s *Store) Save(ctx context.Context, record *job.Record) error {
	writes := s.newBatch()
	s.putRecord(writes, record)
	results, err := commitWithResults(ctx, writes)
	if err != nil {
		return fmt.Errorf("write job %s: %w", record.ID, err)
	}
	record.Version = results[0].UpdateTime
	return nil
}

// SaveAll stores all of the records and updates their versions, or returns job.ErrConflict if any has changed.
func (s *Store) SaveAll(ctx context.Context, records []job.Record) error {
	writes := s.newBatch()
	for i := range records {
		s.putRecord(writes, &records[i])
	}
	results, err := commitWithResults(ctx, writes)
	if err != nil {
		return fmt.Errorf("write %s: %w", english.Plural(len(records), "job", ""), err)
	}
	for i, result := range results {
		records[i].Version = result.UpdateTime
	}
	return nil
}

func (s *Store) putRecord(writes *batch, record *job.Record) {
	doc := encode(record)
	put(writes, s.jobs.Doc(record.ID), record.Version, doc, doc.updates())
}

func asConflict(err error) error {
	switch status.Code(err) {
	case codes.AlreadyExists, codes.FailedPrecondition, codes.NotFound, codes.Aborted:
		return fmt.Errorf("%w: %w", job.ErrConflict, err)
	default:
		return err
	}
}
