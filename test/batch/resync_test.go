package batch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// sweepInTurn runs the first sweep that resyncs a job, and awaits what it hands on.
func sweepInTurn(t *testing.T, c *harness.Chute, id string) {
	t.Helper()
	at := app.Now().Add(5 * time.Minute)
	for job.SlotAt(at) != job.SlotOf(id) {
		at = at.Add(time.Minute)
	}
	expect.NoError(t, c.Local.App.Sweep(t.Context(), at))
	c.AwaitQuiet(gcp.Sweep)
}

func TestAnEndWhoseNotificationIsLostIsFoundByAListing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "", func(opts *dev.Options) { opts.SweepEvery = time.Hour })
	gate := filepath.Join(t.TempDir(), "gate")
	id := c.Submit(script("until [ -e " + gate + " ]; do sleep 0.05; done"))
	running := c.AwaitState(id, api.Running, api.ReasonStarted)
	if wait := time.Until(running.DueAt); wait < time.Hour {
		t.Fatalf("the job's own timer would find its end, in %s", wait)
	}
	run := running.Run(1)
	list := func(slot job.Slot) map[string]job.Listed {
		listing, err := c.Local.App.Backends.ListLive(t.Context(), run.Target, slot)
		expect.NoError(t, err)
		return listing
	}
	expect.Equal(t, "its slot", list(job.SlotOf(id)), map[string]job.Listed{run.Attempt.BackendName: {Running: true}})
	expect.Equal(t, "another slot", list(job.SlotOf(id)+1), map[string]job.Listed{})

	// The notification of the start may not have been sent yet.
	c.Run("dev", "fault", "lose-notice", "--times", "2")
	c.AwaitQuiet(gcp.Batch)
	expect.NoError(t, os.WriteFile(gate, nil, 0o600))
	harness.Eventually(t, func() error {
		if len(list(job.SlotOf(id))) > 0 {
			return errors.New("the job is still listed")
		}
		return nil
	})
	c.AwaitQuiet(gcp.Batch)
	unaware, err := c.Local.App.Store.Get(t.Context(), id)
	expect.NoError(t, err)
	expect.Equal(t, "the state before the sweep", unaware.State, api.Running)

	sweepInTurn(t, c, id)
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
}
