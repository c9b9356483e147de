package store

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
)

// read fills in a document and returns its version, which is zero if it does not exist.
func read[T any](ctx context.Context, ref *firestore.DocumentRef, doc *T) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	snapshot, err := ref.Get(ctx)
	if snapshot != nil && !snapshot.Exists() {
		return time.Time{}, nil
	}
	if err == nil {
		err = snapshot.DataTo(doc)
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("read %s/%s: %w", ref.Parent.ID, ref.ID, err)
	}
	return snapshot.UpdateTime, nil
}

func run(ctx context.Context, query firestore.Query) ([]*firestore.DocumentSnapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return query.Documents(ctx).GetAll()
}

func overwrite[T any](ctx context.Context, ref *firestore.DocumentRef, doc T) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := ref.Set(ctx, doc); err != nil {
		return fmt.Errorf("write %s/%s: %w", ref.Parent.ID, ref.ID, err)
	}
	return nil
}

func findIDs(ctx context.Context, query firestore.Query) (ids []string, _ error) {
	snapshots, err := run(ctx, query.Select())
	for _, snapshot := range snapshots {
		ids = append(ids, snapshot.Ref.ID)
	}
	return ids, err
}

// count costs one read for each 1,000 jobs.
func count(ctx context.Context, query firestore.Query) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := query.NewAggregationQuery().WithCount("n").Get(ctx)
	if err != nil {
		return 0, fmt.Errorf("count jobs: %w", err)
	}
	n, _ := result["n"].(*firestorepb.Value)
	return n.GetIntegerValue(), nil
}

// past sorts after every id and key that starts with prefix.
func past(prefix string) string { return prefix + "~" }

func (s *Store) between(index, after, before string) firestore.Query {
	return s.jobs.Where(index, ">", after).Where(index, "<", before).OrderBy(index, firestore.Asc)
}

// skipScan visits the least key that starts with prefix, and then goes on after
// the key that visit returns. Each step is one read, however many jobs it skips.
func (s *Store) skipScan(ctx context.Context, index, prefix string, visit func(key string) (string, error)) error {
	for after := prefix; ; {
		found, err := run(ctx, s.between(index, after, past(prefix)).Select(index).Limit(1))
		if err != nil {
			return fmt.Errorf("find jobs by %s: %w", index, err)
		}
		if len(found) == 0 {
			return nil
		}
		if after, err = visit(field[string](found[0], index)); err != nil {
			return err
		}
	}
}

// batch is a set of writes that succeed or fail together.
type batch = firestore.WriteBatch //nolint:staticcheck // Its successors either take locks or are not atomic.

func (s *Store) newBatch() *batch { return s.client.Batch() } //nolint:staticcheck // As above.

// put adds a write that creates doc if the version is zero, and otherwise updates the stored document of that version.
func put[T any](writes *batch, ref *firestore.DocumentRef, version time.Time, doc T, updates []firestore.Update) {
	if version.IsZero() {
		writes.Create(ref, doc)
	} else {
		writes.Update(ref, updates, firestore.LastUpdateTime(version))
	}
}

// commit returns job.ErrConflict if the condition of a write does not hold.
func commit(ctx context.Context, writes *batch) error {
	_, err := commitWithResults(ctx, writes)
	return err
}

// commitWithResults also returns each write's result, which has the document's new version.
func commitWithResults(ctx context.Context, writes *batch) ([]*firestore.WriteResult, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	results, err := writes.Commit(ctx)
	return results, asConflict(err)
}
