package remote

import (
	"context"
	"errors"
	"sync"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/spec/config"
)

// newFiles returns a reader of buckets that pays as the installation's configuration says.
// It reads that when it is first needed, and keeps it.
func newFiles(clients *gcp.Clients) *gcs.Bucket {
	var (
		mu     sync.Mutex
		shared *config.Config
	)
	return gcs.New(clients.Storage).WithBilling(func(ctx context.Context) (map[string]string, error) {
		mu.Lock()
		defer mu.Unlock()
		if shared != nil {
			return shared.RequesterPays, nil
		}
		cfg, err := store.New(clients.Firestore).Config(ctx)
		if errors.Is(err, store.ErrNoConfig) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		shared = cfg
		return shared.RequesterPays, nil
	})
}
