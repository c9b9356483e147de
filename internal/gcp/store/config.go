package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chutejobs/chute/internal/spec/config"
)

// ErrNoConfig means that the installation has not shared its configuration yet.
var ErrNoConfig = errors.New("the installation has not shared its configuration; " +
	"Sweep does that within a minute of a deployment")

type configDocument struct {
	JSON  string `firestore:"json"`
	Inbox string `firestore:"inbox,omitempty"`
}

// ShareConfig keeps the configuration in force and the inbox's name, for clients to read. It writes only a change.
func (s *Store) ShareConfig(ctx context.Context, cfg *config.Config, inbox string) error {
	encoded, err := json.Marshal(cfg)
	if err != nil {
		return err
	}
	var stored configDocument
	current := configDocument{JSON: string(encoded), Inbox: inbox}
	if _, err := read(ctx, s.settings.Doc("config"), &stored); err != nil || stored == current {
		return err
	}
	if stored.JSON != "" && len(cfg.Schedules) == 0 {
		if err := s.forgetSchedules(ctx); err != nil {
			return err
		}
	}
	return overwrite(ctx, s.settings.Doc("config"), current)
}

// Inbox returns the name that ShareConfig has kept, which is empty if there is none yet.
func (s *Store) Inbox(ctx context.Context) (string, error) {
	var stored configDocument
	_, err := read(ctx, s.settings.Doc("config"), &stored)
	return stored.Inbox, err
}

// Config returns the configuration that ShareConfig has kept.
func (s *Store) Config(ctx context.Context) (*config.Config, error) {
	var stored configDocument
	switch version, err := read(ctx, s.settings.Doc("config"), &stored); {
	case err != nil:
		return nil, err
	case version.IsZero():
		return nil, ErrNoConfig
	}
	cfg := new(config.Config)
	if err := json.Unmarshal([]byte(stored.JSON), cfg); err != nil {
		return nil, fmt.Errorf("read the installation's configuration: %w", err)
	}
	return cfg, nil
}
