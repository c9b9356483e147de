package sim

import (
	"context"
	"encoding/json"

	"github.com/chutejobs/chute/internal/job"
)

// receiptID is where a receipt is kept. As in internal/gcp/store, that is among the
// jobs, as a document that no query meets.
func receiptID(key string) string { return "~receipt " + key }

func (s *store) Receipt(_ context.Context, key string) (receipt job.Receipt, found bool, err error) {
	err = s.w.call(storeService, "get a receipt", func() error {
		stored := s.records[receiptID(key)]
		found = stored != nil
		if !found {
			return nil
		}
		return json.Unmarshal(stored.Request, &receipt)
	})
	return receipt, found && err == nil, err
}

func (s *store) AddReceipt(_ context.Context, key string, receipt job.Receipt) error {
	return s.w.call(storeService, "add a receipt", func() (err error) {
		if s.records[receiptID(key)] != nil {
			return job.ErrConflict
		}
		stored := new(job.Record)
		stored.Request, err = json.Marshal(receipt)
		s.records[receiptID(key)] = stored
		return err
	})
}
