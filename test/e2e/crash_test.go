package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// tally is a file in which tasks note that they ran, out of Chute's sight.
type tally struct {
	t    *testing.T
	path string
}

func newTally(t *testing.T) tally { return tally{t, harness.WriteFile(t, "runs", "")} }

func (r tally) mark() string { return fmt.Sprintf(`echo "$CHUTE_JOB_ID" >>'%s'`, r.path) }

func (r tally) counts() map[string]int {
	text, err := os.ReadFile(r.path)
	expect.NoError(r.t, err)
	counts := map[string]int{}
	for id := range strings.FieldsSeq(string(text)) {
		counts[id]++
	}
	return counts
}

func TestAKillDuring200JobsLosesNone(t *testing.T) {
	t.Parallel()
	const jobs = 200
	dir, runs, gate := t.TempDir(), newTally(t), filepath.Join(t.TempDir(), "gate")
	first := startDev(t, dir, nil)
	awaitText(t, first.stderr, "ignores each job's image")

	// The first 30 jobs pass. The others hold their slots until the gate exists, so the kill finds jobs in every state.
	request := func(i int) string {
		return script(fmt.Sprintf("%s; until [ %d -lt 30 ] || [ -e '%s' ]; do sleep 0.1; done", runs.mark(), i, gate))
	}
	for i := range jobs {
		if i%2 == 0 {
			first.Submit(request(i))
		} else {
			first.Upload(fmt.Sprintf("gs://chute-inbox/%d.job.yaml", i), request(i))
		}
	}
	expect.NoError(t, first.cmd.Process.Kill())
	_ = first.cmd.Wait()
	expect.NoError(t, os.WriteFile(gate, nil, 0o600))

	second := startDev(t, dir, nil)
	records := second.AwaitJobs(store.Filter{}, jobs)
	interrupted := 0
	for i, record := range records {
		records[i] = second.AwaitEnd(record.ID, api.Succeeded, api.ReasonCompleted)
		interrupted += len(records[i].Attempts) - 1
	}
	journal, counts := second.Journal(), runs.counts()
	if len(journal) != jobs || interrupted == 0 {
		t.Errorf("%d jobs were announced, want %d; the kill interrupted %d, want some", len(journal), jobs, interrupted)
	}
	for _, record := range records {
		if n := counts[record.ID]; n < 1 || n > len(record.Attempts) {
			t.Errorf("%s ran %d times in %d attempts", record.ID, n, len(record.Attempts))
		}
		for _, event := range journal[record.ID] {
			if !reflect.DeepEqual(event, journal[record.ID][0]) {
				t.Errorf("%s has different events: %+v", record.ID, journal[record.ID])
			}
		}
	}
}

func TestNoTaskOutlivesAKilledDev(t *testing.T) {
	t.Parallel()
	// The reading end of a pipe sees its end only when every process that held the other has died.
	pipe := filepath.Join(t.TempDir(), "pipe")
	expect.NoError(t, syscall.Mkfifo(pipe, 0o600))
	c := startDev(t, t.TempDir(), nil)
	c.Submit(script(fmt.Sprintf("exec 3>'%s'; sleep 3000 & (trap '' TERM HUP; sleep 3000) & echo >&3; wait", pipe)))
	held, err := os.Open(pipe)
	expect.NoError(t, err)
	defer held.Close()
	_, err = held.Read(make([]byte, 1))
	expect.NoError(t, err)

	expect.NoError(t, c.cmd.Process.Kill())
	if rest, err := io.ReadAll(held); err != nil || len(rest) > 0 {
		t.Errorf("read %q, %v; want the end of the pipe", rest, err)
	}
}
