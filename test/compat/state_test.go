package compat

import (
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/infra"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/test/expect"
)

// state is what an installation stores beside its records. A fixture has it in state.json, from format 2 on.
type state struct {
	Pauses    []job.PauseOrder    `json:"pauses"`
	Ledger    job.Ledger          `json:"ledger"`
	Schedules map[string]schedule `json:"schedules"`
}

type schedule struct {
	Timing       string          `json:"timing"`
	DecidedUntil time.Time       `json:"decidedUntil"`
	LastTick     job.ScheduleRun `json:"lastTick"`
	LastManual   job.ScheduleRun `json:"lastManual"`
}

func stateOf(t *testing.T, s *store.Store) state {
	t.Helper()
	holds, err := s.Holds(t.Context())
	expect.NoError(t, err)
	ledger, err := s.Ledger(t.Context())
	expect.NoError(t, err)
	schedules, err := s.Schedules(t.Context())
	expect.NoError(t, err)
	all := state{holds.Pauses, ledger, map[string]schedule{}}
	for name, each := range schedules.ByName {
		all.Schedules[name] = schedule{each.Timing, each.DecidedUntil, each.LastTick, each.LastManual}
	}
	return all
}

// withStore opens the store of a stopped installation, where no function changes it.
func withStore(t *testing.T, dir string, use func(*store.Store)) {
	t.Helper()
	server, err := localfirestore.Start(0, filepath.Join(dir, "firestore.db"), infra.FirestoreIndexes)
	expect.NoError(t, err)
	defer server.Close()
	database := gcp.Settings{Installation: "chute"}.Database()
	client, err := firestore.NewClientWithDatabase(t.Context(), dev.Project, database, gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	defer client.Close()
	use(store.New(client))
}
