package app

import (
	"path"

	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/spec/config"
)

// MountedSecret is where infra/functions mounts a secret that holds a notification's address.
func MountedSecret(name string) string { return path.Join("/etc/chute-secrets", name, "latest") }

func (a *App) newNotifier(cfg *config.Config) *notifications.Notifier {
	settings := a.Clients.Settings
	return &notifications.Notifier{
		Entries: cfg.Notify, Source: settings.EventSource(), Topic: a.Events, Leases: a.Store,
		SecretFile: MountedSecret, LoopbackOnly: settings.IsLocal(), Now: Now, Log: a.Log,
	}
}
