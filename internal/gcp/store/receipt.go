package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/job"
)

type receiptDocument struct {
	Receipt  string    `firestore:"receipt"`
	ExpireAt time.Time `firestore:"expireAt"`
}

// receiptRef is among the jobs, so that their TTL policy covers it. No query
// meets it: it has no indexed field, and its name sorts after every job id.
func (s *Store) receiptRef(key string) *firestore.DocumentRef {
	return s.jobs.Doc(past("") + "receipt-" + job.Digest([]byte(key)))
}

// Receipt returns the receipt under a key, and reports whether there is one.
func (s *Store) Receipt(ctx context.Context, key string) (job.Receipt, bool, error) {
	var doc receiptDocument
	version, err := read(ctx, s.receiptRef(key), &doc)
	if err != nil || version.IsZero() {
		return job.Receipt{}, false, err
	}
	var receipt job.Receipt
	if err := json.Unmarshal([]byte(doc.Receipt), &receipt); err != nil {
		return job.Receipt{}, false, fmt.Errorf("decode %s: %w", s.receiptRef(key).ID, err)
	}
	return receipt, true, nil
}

// AddReceipt stores a receipt, or returns job.ErrConflict if the key has one.
func (s *Store) AddReceipt(ctx context.Context, key string, receipt job.Receipt) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	// Escaping could take a large script past Firestore's limit.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(receipt); err != nil {
		return fmt.Errorf("encode a receipt: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := s.receiptRef(key).Create(ctx, receiptDocument{Receipt: text.String(), ExpireAt: receipt.ExpireAt})
	switch {
	case status.Code(err) == codes.AlreadyExists:
		return job.ErrConflict
	case err != nil:
		return fmt.Errorf("write %s: %w", s.receiptRef(key).ID, err)
	}
	return nil
}
