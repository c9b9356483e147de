package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func (p devProcess) interrupt(t *testing.T) {
	t.Helper()
	expect.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	expect.NoError(t, p.cmd.Wait())
}

func (r tally) await(id string, runs int) {
	r.t.Helper()
	harness.Eventually(r.t, func() error {
		if got := r.counts()[id]; got < runs {
			return fmt.Errorf("%s has run %d times, want %d", id, got, runs)
		}
		return nil
	})
}

func untilExists(path string) string {
	return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.1; done", path)
}

func TestStoppingDevSpendsNoPreemption(t *testing.T) {
	t.Parallel()
	dir, runs, gate := t.TempDir(), newTally(t), filepath.Join(t.TempDir(), "gate")
	const noRetries = "retry: {preemptions: 0}\n"
	c, waits := startDev(t, dir, nil), script(runs.mark()+"; "+untilExists(gate))+noRetries
	tasks := map[string]int{c.Submit(waits): 1, c.Submit(waits + "array: {count: 2}"): 2}
	// One replica has finished at each stop, and the other cannot start without it.
	oneWaits := script(runs.mark() + `; [ "$RANK" = 0 ] || ` + untilExists(gate))
	group := c.Submit(oneWaits + noRetries + "roles: {worker: {replicas: 2}}")
	tasks[group] = 2
	for start := 1; start <= 2; start++ {
		for id, count := range tasks {
			runs.await(id, start*count)
		}
		c.interrupt(t)
		c = startDev(t, dir, nil)
	}
	expect.NoError(t, os.WriteFile(gate, nil, 0o600))
	for id := range tasks {
		expect.Equal(t, "attempts", len(c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted).Attempts), 1)
	}
}

func TestAnEventIsNotJoinedToATornLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "events.jsonl"), []byte(`{"specversion":"1.0","id":"to`), 0o600))
	c := startDev(t, dir, nil)
	id := c.Submit(script("true"))
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "jobs in the journal", len(c.Journal()), 1)
}

func TestADamagedDatabaseIsNamedWithWhatToDo(t *testing.T) {
	emulator.StandInOnly(t, "file")
	t.Parallel()
	for _, name := range []string{"firestore.db", "batch/jobs.db"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			c := startDev(t, dir, nil)
			c.AwaitEnd(c.Submit(script("true")), api.Succeeded, api.ReasonCompleted)
			c.interrupt(t)
			path := filepath.Join(dir, name)
			expect.NoError(t, os.Truncate(path, int64(3*os.Getpagesize())))

			out := harness.Command(t, nil, "dev", "--dir", dir)
			expect.Equal(t, "exit code", out.Code, 3)
			harness.Contains(t, out.Stderr, path+" is damaged: it is cut short", "delete it and start again")

			expect.NoError(t, os.Remove(path))
			c = startDev(t, dir, nil)
			c.AwaitEnd(c.Submit(script("true")), api.Succeeded, api.ReasonCompleted)
		})
	}
}
