package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// limitFiles makes the process's writes fail past that size of a file, as they would on a full disk.
func (p devProcess) limitFiles(t *testing.T, size uint64) (lift func()) {
	t.Helper()
	var before unix.Rlimit
	pid := p.cmd.Process.Pid
	expect.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before))
	expect.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: before.Max}, nil))
	return func() { expect.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil)) }
}

func TestJobsThatEndOnAFullDiskSucceedOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	runs, gate := newTally(t), filepath.Join(t.TempDir(), "gate")
	c := startDev(t, t.TempDir(), nil)
	body := runs.mark() + "; " + untilExists(gate) + "; echo finished"
	plain := c.Submit(script(body))
	writer := c.Submit(script(`echo whole >"$OUT"; `+body) + "outputs: {OUT: gs://chute-results/out}")
	runs.await(plain, 1)
	runs.await(writer, 1)

	lift := c.limitFiles(t, 0)
	expect.NoError(t, os.WriteFile(gate, nil, 0o600))
	awaitText(t, c.stderr, "local Batch cannot store a job")
	harness.Eventually(t, func() error {
		if c.Run("logs", writer) != "finished" {
			return errors.New("the writer has not finished")
		}
		return nil
	})
	lift()

	for _, id := range []string{plain, writer} {
		c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
		expect.Equal(t, "log", c.Run("logs", id), "finished")
	}
	expect.Equal(t, "runs", runs.counts(), map[string]int{plain: 1, writer: 1})
	expect.Equal(t, "output", c.Read("gs://chute-results/out"), "whole\n")
	expect.Equal(t, "announced jobs", len(c.Journal()), 2)
}

func TestATaskWaitsForRoomForItsInput(t *testing.T) {
	t.Parallel()
	const room = 2 << 20
	c := startDev(t, t.TempDir(), nil)
	c.Upload("gs://chute-inbox/big", strings.Repeat("x", 2*room))
	lift := c.limitFiles(t, room)
	id := c.Submit(script(`wc -c <"$IN"`) + "inputs: {IN: gs://chute-inbox/big}")
	harness.Eventually(t, func() error {
		copies, _ := filepath.Glob(filepath.Join(c.Dir, "batch/work/*/shared/*/big")) // The pattern is sound.
		for _, path := range copies {
			if info, err := os.Stat(path); err == nil && info.Size() == room {
				return nil
			}
		}
		return errors.New("the input has not filled the room")
	})
	lift()
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "bytes that the task saw", c.Run("logs", id), "4194304")
}
