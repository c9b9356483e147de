package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

type ledgerDocument struct {
	JSON string `firestore:"json"`
}

func (s *Store) ledgerRef() *firestore.DocumentRef { return s.settings.Doc("ledger") }

// Ledger returns what the queues with budgets have spent.
func (s *Store) Ledger(ctx context.Context) (job.Ledger, error) {
	var doc ledgerDocument
	ledger := job.NewLedger()
	version, err := read(ctx, s.ledgerRef(), &doc)
	if err != nil || version.IsZero() {
		return ledger, err
	}
	if err := json.Unmarshal([]byte(doc.JSON), &ledger); err != nil {
		return job.Ledger{}, fmt.Errorf("decode the ledger: %w", err)
	}
	ledger.Version = version
	return ledger, nil
}

// SaveLedger stores the ledger and marks the jobs as counted, in one write on the same condition as Save for each.
// The mark gives each record a new version, so a copy from before it cannot be saved and undo it.
func (s *Store) SaveLedger(ctx context.Context, ledger *job.Ledger, counted []job.Record) error {
	encoded, err := json.Marshal(ledger)
	if err != nil {
		return err
	}
	writes, doc := s.newBatch(), ledgerDocument{string(encoded)}
	put(writes, s.ledgerRef(), ledger.Version, doc, []firestore.Update{{Path: "json", Value: doc.JSON}})
	mark := []firestore.Update{{Path: "counted", Value: true}, {Path: "costKey", Value: firestore.Delete}}
	for _, record := range counted {
		writes.Update(s.jobs.Doc(record.ID), mark, firestore.LastUpdateTime(record.Version))
	}
	results, err := commitWithResults(ctx, writes)
	if err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	ledger.Version = results[0].UpdateTime
	return nil
}

// Uncounted yields the queues' records that have a cost which is not counted yet.
func (s *Store) Uncounted(ctx context.Context, queues []string) iter.Seq2[job.Record, error] {
	const pageSize = 300
	return func(yield func(job.Record, error) bool) {
		for some := range slices.Chunk(queues, maxAlternatives) {
			query := s.jobs.Where("costKey", "in", some).OrderBy(firestore.DocumentID, firestore.Asc).Limit(pageSize)
			for {
				page, err := run(ctx, query)
				if err != nil {
					yield(job.Record{}, fmt.Errorf("find the jobs whose costs are not counted: %w", err))
					return
				}
				for _, snapshot := range page {
					if record, ok := s.readOrSkip(ctx, snapshot); ok && !yield(record, nil) {
						return
					}
				}
				if len(page) < pageSize {
					break
				}
				query = query.StartAfter(page[pageSize-1].Ref.ID)
			}
		}
	}
}
