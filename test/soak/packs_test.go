package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

// agents runs the real agent for each pack, and kills every other one while its jobs run.
type agents struct {
	process *runner.Process
	// starts has a line for each start of a packed job's program, which writes it.
	starts        string
	packs, killed atomic.Int64
}

func newAgents(t *testing.T) *agents {
	t.Helper()
	a := &agents{process: runner.NewProcess(), starts: filepath.Join(t.TempDir(), "starts")}
	expect.NoError(t, os.WriteFile(a.starts, nil, 0o600))
	return a
}

// shape is that of a packed order. A job that runs alone spends a retry on each kill, so it has many.
func (a *agents) shape() shape {
	const fields = "pack: {size: 5, wait: 2s, parallel: 2}\nretry: {preemptions: 20}\n" +
		"script: echo $CHUTE_JOB_ID $CHUTE_ATTEMPT $$ >>'%s'; sleep 0.5\n"
	return shape{name: "pack", fields: fmt.Sprintf(fields, a.starts), tasks: []string{packedTask}}
}

// packedTask stands for a packed job's last attempt. Each earlier one is a task of its own, which may run once too.
const packedTask = "the last attempt"

func (a *agents) run(ctx context.Context, task runner.Task) (int, error) {
	if a.packs.Add(1)%2 == 0 {
		return a.process.Run(ctx, task)
	}
	running, stop := context.WithTimeout(ctx, 200*time.Millisecond+rand.N(time.Second))
	defer stop()
	code, err := a.process.Run(running, task)
	if err != nil && ctx.Err() == nil {
		a.killed.Add(1)
		return 1, nil
	}
	return code, err
}

// noteStarts tells the witness of each start, given the number of each job's last attempt.
// A start after the attempt that succeeded counts as a second run of that.
func (a *agents) noteStarts(w *witness, lastAttempt func(id string) int) {
	text, err := os.ReadFile(a.starts)
	expect.NoError(w.t, err)
	for line := range strings.Lines(string(text)) {
		var (
			id           string
			attempt, pid int
		)
		_, err := fmt.Sscan(line, &id, &attempt, &pid)
		expect.NoError(w.t, err)
		switch last := lastAttempt(id); {
		case last == 0: // The job has not ended yet.
		case attempt < last:
			w.note(id, launch{fmt.Sprint("attempt ", attempt), line}, false)
		default:
			w.note(id, launch{packedTask, line}, false)
		}
	}
}
