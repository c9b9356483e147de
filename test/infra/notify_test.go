package infra_test

import (
	"path"
	"testing"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/notifications"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/ops/doctor"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/infra"
)

const notifyEntries = `
notify:
  - {name: ops, on: [failed, rejected, budget], url: "https://ops.example.com/hook"}
  - {name: chat, on: [failed, succeeded, cancelled], urlSecret: chat-hook, digest: 5m}
`

func agreeOnNotify(t *testing.T, state infra.State, settings gcp.Settings, entries []config.Notify) {
	made := infra.Resources[subscription](t, state, "google_pubsub_subscription", "notify")
	wanted := notifications.Subscriptions(entries)
	equal(t, "the number of subscriptions", len(made), len(wanted))
	for _, sub := range wanted {
		equal(t, "subscription", made[sub.ID].Name, settings.TopicID(sub.ID))
		if err := doctor.CheckNotifySubscription(settings, sub, made[sub.ID].api()); err != nil {
			t.Errorf("the doctor would fault %s: %v", sub.ID, err)
		}
	}
	equal(
		t,
		"topic",
		infra.Resources[named](t, state, "google_pubsub_topic", "notify")[gcp.Notify].Name,
		settings.TopicID(gcp.Notify),
	)
	volume := state.Functions(t)[gcp.Sweep].Service[0].Volumes[1]
	equal(t, "the secret's file", path.Join(volume.MountPath, volume.Versions[0].Path), app.MountedSecret("chat-hook"))
}
