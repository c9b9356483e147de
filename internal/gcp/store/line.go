package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/firestore"
	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/internal/job"
)

// waitKey is QUEUE/LANE/RANK, so one index holds every line in order.
func waitKey(r *job.Record) string { return lanePrefix(r) + r.Rank() }

func lanePrefix(r *job.Record) string { return r.Queue + "/" + r.Lane() + "/" }

// NextLane returns the first jobs of the lane that follows a job's, or of the first lane for nil.
func (s *Store) NextLane(ctx context.Context, queue string, after *job.Record, limit int) ([]job.Record, error) {
	from := queue + "/"
	if after != nil {
		from = past(lanePrefix(after))
	}
	records, err := s.waiting(ctx, from, past(queue+"/"), limit)
	if len(records) == 0 {
		return nil, err
	}
	lane := records[0].Lane()
	return slices.DeleteFunc(records, func(r job.Record) bool { return r.Lane() != lane }), nil
}

// Behind returns the jobs that follow one in its lane.
func (s *Store) Behind(ctx context.Context, record *job.Record, limit int) ([]job.Record, error) {
	return s.waiting(ctx, waitKey(record), past(lanePrefix(record)), limit)
}

// waiting reads on past records that cannot be decoded, so it returns fewer than limit only at the range's end.
func (s *Store) waiting(ctx context.Context, after, before string, limit int) (records []job.Record, _ error) {
	const largestPage = 300
	for pageSize := limit; ; pageSize = min(4*pageSize, largestPage) {
		snapshots, err := run(ctx, s.between("waitKey", after, before).Limit(pageSize))
		if err != nil {
			return nil, fmt.Errorf("find the jobs that wait: %w", err)
		}
		for _, snapshot := range snapshots {
			after = field[string](snapshot, "waitKey")
			record, ok := s.readOrSkip(ctx, snapshot)
			if !ok {
				continue
			}
			// The next page starts at the key that the record gives, so a record under the wrong key could repeat a page.
			if !record.InLine() || waitKey(&record) != after {
				s.report(ctx, damaged(record.ID, "it does not match its place in line"))
				continue
			}
			records = append(records, record)
			if len(records) == limit {
				return records, nil
			}
		}
		if len(snapshots) < pageSize {
			return records, nil
		}
	}
}

// Ahead counts the jobs before one in its lane.
func (s *Store) Ahead(ctx context.Context, record *job.Record) (int64, error) {
	return count(ctx, s.between("waitKey", lanePrefix(record), waitKey(record)))
}

// CountWaiting counts the jobs that wait in a queue, with those that are set aside.
func (s *Store) CountWaiting(ctx context.Context, queue string) (total int64, _ error) {
	for _, prefix := range []string{queue + "/", oversizeOfQueue(queue)} {
		n, err := count(ctx, s.between("waitKey", prefix, past(prefix)))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// Lines returns the queues in which some job waits, and is not set aside.
func (s *Store) Lines(ctx context.Context) (queues []string, err error) {
	err = s.skipScan(ctx, "waitKey", "", func(key string) (string, error) {
		queue, _, _ := strings.Cut(key, "/")
		queues = append(queues, queue)
		return max(key, past(queue+"/")), nil
	})
	return queues, err
}

// AdmissionFence returns a fence, whose version is zero if no admission has written it yet.
func (s *Store) AdmissionFence(ctx context.Context, name string) (job.AdmissionFence, error) {
	var doc fenceDocument
	version, err := read(ctx, s.client.Collection("gates").Doc(name), &doc)
	return job.AdmissionFence{Name: name, Version: version, CommonSizes: doc.CommonSizes}, err
}

type fenceDocument struct {
	// Passed differs on each write, since Firestore keeps the version of a document that a write leaves as it was.
	Passed      time.Time `firestore:"passed"`
	CommonSizes []string  `firestore:"commonSizes"`
}

// Commit stores all of the fences and records, or returns job.ErrConflict if any has changed.
func (s *Store) Commit(ctx context.Context, fences []job.AdmissionFence, records []job.Record) error {
	writes := s.newBatch()
	for _, fence := range fences {
		doc := fenceDocument{Passed: fence.Version, CommonSizes: fence.CommonSizes}
		updates := []firestore.Update{{Path: "passed", Value: doc.Passed}, {Path: "commonSizes", Value: doc.CommonSizes}}
		put(writes, s.client.Collection("gates").Doc(fence.Name), fence.Version, doc, updates)
	}
	for i := range records {
		s.putRecord(writes, &records[i])
	}
	if err := commit(ctx, writes); err != nil {
		return fmt.Errorf("write %s: %w", english.Plural(len(records), "admitted job", ""), err)
	}
	return nil
}
