package rules

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var objects = flag.Int("objects", 600, "how many objects to backfill")

// withObjects starts an installation whose inbox was filled before it had any rule.
func withObjects(t *testing.T, config string, names ...string) *harness.Chute {
	t.Helper()
	before := harness.Start(t, "")
	for _, name := range names {
		before.Upload(inbox+name, name)
	}
	settled(t, before)
	expect.NoError(t, before.Local.Close())
	// A restart announces the last minutes' uploads again, unless it knows them to be handled.
	expect.NoError(
		t,
		os.WriteFile(filepath.Join(before.Dir, "uploads-handled"), time.Now().AppendFormat(nil, time.RFC3339Nano), 0o600),
	)
	c := harness.Start(t, config, func(opts *dev.Options) { opts.Dir = before.Dir })
	c.AwaitConfig()
	expectCount(t, settled(t, c), 0)
	return c
}

func TestBackfillGivesTheJobsOfLiveEventsAndNoOthers(t *testing.T) {
	t.Parallel()
	c := withObjects(t, pairs+"  - {name: each, match: 'runs/*', maxPerHour: 1, job: {image: alpine, script: 'true'}}\n",
		"runs/a_R1.fq", "runs/a_R2.fq", "runs/lonely_R2.fq", "elsewhere/b_R1.fq")
	harness.Contains(t, c.Try(0, "backfill", inbox+"runs/", "--dry-run").Stderr, "3 objects would start 4 jobs")
	expectCount(t, settled(t, c), 0)
	harness.Contains(t, c.Try(2, "backfill", inbox, "--rule", "pair").Stderr, "pairs")

	c.AwaitEnd(c.Run("backfill", inbox, "--rule", "pairs"), api.Succeeded, api.ReasonCompleted)
	c.Upload(inbox+"runs/live.fq", "x")
	expectCount(t, settled(t, c), 2)
	rest := c.Try(0, "backfill", inbox)
	harness.Contains(t, rest.Stderr, "5 objects started 3 jobs; 2 existed already.")
	for id := range strings.FieldsSeq(rest.Stdout) {
		c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted) // Backfill does not count against maxPerHour.
	}
	expectCount(t, settled(t, c), 5)
}

func TestBackfillingTwiceGivesEachObjectOneJob(t *testing.T) {
	names := make([]string, *objects)
	for i := range names {
		names[i] = fmt.Sprintf("scans/%d/%d.tif", i%7, i)
	}
	// The queue holds the jobs back, so that this does not wait for them to run.
	c := withObjects(t, `
queues: {single: {limits: {jobs: 1}}}
rules: [{name: scans, match: "scans/**", job: {image: alpine, queue: single, script: sleep 3000}}]
`, names...)
	harness.Contains(t, c.Try(0, "backfill", inbox+"scans/").Stderr, "; 0 existed already.")
	if again := c.Run("backfill", inbox+"scans/"); again != "" {
		t.Errorf("the second backfill started %s", again)
	}
	expectCount(t, settled(t, c), *objects)
}
