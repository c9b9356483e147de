package gcp_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/gcp"
)

func TestSettingsSurviveTheEnvironment(t *testing.T) {
	t.Parallel()
	want := gcp.Settings{
		Project:         "acme",
		Installation:    "lab",
		Inbox:           "in",
		ConfigFile:      "chute.yaml",
		WorkloadAccount: "jobs@acme.iam.gserviceaccount.com",
		Emulators: gcp.Emulators{
			PubSub:    "localhost:1",
			Storage:   "localhost:2",
			Firestore: "localhost:3",
			Batch:     "localhost:4",
			Logging:   "localhost:5",
		},
	}
	if got, err := gcp.ReadSettings(want.Environment()); err != nil || got != want {
		t.Errorf("ReadSettings = %+v, %v, want %+v", got, err, want)
	}
}

func TestHalfALocalInstallationIsRefused(t *testing.T) {
	t.Parallel()
	settings := gcp.Settings{Project: "acme", Emulators: gcp.Emulators{PubSub: "localhost:1"}}
	if err := settings.Check(); err == nil || !strings.Contains(err.Error(), "FIRESTORE_EMULATOR_HOST") {
		t.Errorf("Check = %v, want the missing addresses", err)
	}
}
