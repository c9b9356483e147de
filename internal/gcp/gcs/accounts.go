package gcs

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// ReadAccounts returns what the agents with these numbers wrote in a folder. It leaves out any that it cannot read.
func (b *Bucket) ReadAccounts(ctx context.Context, folder api.Location, numbers []int) map[int]protocol.Account {
	const maxSize = 16 << 10
	var (
		mu    sync.Mutex
		reads sync.WaitGroup
	)
	accounts := map[int]protocol.Account{}
	for _, number := range numbers {
		reads.Go(func() {
			at := api.Location{Bucket: folder.Bucket, Name: folder.Name + protocol.UsageName(number)}
			content, err := b.Read(ctx, at, 0, maxSize)
			var account protocol.Account
			if err != nil || json.Unmarshal(content, &account) != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			accounts[number] = account
		})
	}
	reads.Wait()
	return accounts
}
