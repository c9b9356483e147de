package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/chutejobs/chute/internal/spec/config"
)

// Access returns as much of the shared configuration as says who may use a queue: which are restricted, and
// the rules' queues. Unlike Config it needs no driver, and is empty if nothing has been shared yet.
func (s *Store) Access(ctx context.Context) (*config.Config, error) {
	var stored configDocument
	if version, err := read(ctx, s.settings.Doc("config"), &stored); err != nil || version.IsZero() {
		return new(config.Config), err
	}
	var shared struct {
		Queues map[string]config.Queue `json:"queues"`
		Rules  []config.Rule           `json:"rules"`
	}
	if err := json.Unmarshal([]byte(stored.JSON), &shared); err != nil {
		return nil, fmt.Errorf("read the installation's configuration: %w", err)
	}
	return &config.Config{Queues: shared.Queues, Rules: shared.Rules}, nil
}
