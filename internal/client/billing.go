package client

import (
	"context"
	"errors"
	"sync"

	"github.com/chutejobs/chute/internal/cloud"
	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/files"
	"github.com/chutejobs/chute/internal/store"
)

// newFiles returns a reader of buckets that pays as the installation's configuration says.
// It reads that when it is first needed, and keeps it.
func newFiles(clients *cloud.Clients) *files.Bucket {
	var (
		mu     sync.Mutex
		shared *config.Config
	)
	return files.New(clients.Storage).WithBilling(func(ctx context.Context) (map[string]string, error) {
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
