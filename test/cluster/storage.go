package cluster

import (
	"context"
	"sync"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
)

// UseDev gives a namespace's pods the buckets of whichever `chute dev` runs in dir when they start.
func (c *Cluster) UseDev(namespace, dir string) {
	var (
		mu      sync.Mutex
		clients *gcp.Clients
	)
	c.FindStorage(namespace, func(context.Context) (*gcp.Clients, error) {
		env, err := dev.Environment(dir)
		if err != nil {
			return nil, err
		}
		settings, err := gcp.ReadSettings(env)
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		if clients != nil && clients.Settings == settings {
			return clients, nil
		}
		if clients != nil {
			_ = clients.Close() // Its servers are gone.
		}
		if clients, err = gcp.Connect(context.Background(), settings); err != nil {
			return nil, err
		}
		return clients, nil
	})
}
