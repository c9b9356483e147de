// Package compat opens what earlier releases stored, and sends what was written for them.
//
// Each folder in testdata is one stored format. Its files are never edited.
package compat

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var newFixture = flag.String("capture", "", "first fill this folder of testdata, from its chute.yaml and requests")

// byImage is a runner that does what a task's image is named after.
type byImage struct{ endlessEnds bool }

func (byImage) Notice() string { return "Tasks are played." }

func (r byImage) Run(ctx context.Context, task runner.Task) (int, error) {
	_, err := task.Stdout.Write([]byte("ran " + task.Image + "\n"))
	switch {
	case task.Image == "failing":
		return 3, err
	case task.Image == "endless" && !r.endlessEnds:
		<-ctx.Done()
		return 0, ctx.Err()
	}
	return 0, err
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	expect.NoError(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	return paths
}

// tar keeps extended attributes, which hold the objects' generations.
func tar(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "tar", append([]string{"--xattrs"}, args...)...).
		CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
}

// expectWhole checks that a value still holds all of the JSON that it was read from. It may hold more.
func expectWhole[T any](t *testing.T, stored string, now T) {
	t.Helper()
	encoded, err := json.Marshal(now)
	expect.NoError(t, err)
	added := cmp.FilterPath(func(p cmp.Path) bool {
		before, _ := p.Last().Values()
		_, isField := p.Last().(cmp.MapIndex)
		return isField && !before.IsValid()
	}, cmp.Ignore())
	if diff := cmp.Diff(harness.Decode[any](t, stored), harness.Decode[any](t, string(encoded)), added); diff != "" {
		t.Errorf("(-stored +now):\n%s", diff)
	}
}

func TestEarlierFormatsOpenWhole(t *testing.T) {
	for _, fixture := range glob(t, "testdata/*") {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			if filepath.Base(fixture) == *newFixture {
				capture(t, fixture)
			}
			dir := t.TempDir()
			tar(t, "-xzf", fixture+"/folder.tar.gz", "-C", dir)
			for line := range strings.Lines(read(t, dir, "events.jsonl")) {
				event := harness.Decode[api.Event](t, line)
				expectWhole(t, line, event)
				expectWhole(t, string(event.Data), harness.Decode[api.Summary](t, string(event.Data)))
			}

			c := harness.Start(
				t,
				read(t, fixture, "chute.yaml"),
				func(opts *dev.Options) { opts.Dir, opts.Runner = dir, byImage{endlessEnds: true} },
			)
			records := 0
			for line := range strings.Lines(read(t, fixture, "records.jsonl")) {
				records++
				expectRecord(t, c, line)
			}
			harness.Contains(t, c.Run("logs", api.JobID("plain", "k")), "ran alpine")
			c.AwaitEnd(api.JobID("waiting", "k"), api.Succeeded, api.ReasonCompleted)

			// What was sent before is still a duplicate: ids and fingerprints are as they were.
			for _, path := range glob(t, fixture+"/requests/*") {
				c.Submit(read(t, path))
			}
			harness.Contains(t, c.Try(0, "backfill", "gs://chute-inbox/").Stderr, "started 0 jobs; 2 existed already")
			if now := c.AwaitJobs(store.Filter{}, records); len(now) != records {
				t.Errorf("there are %d jobs, and there were %d", len(now), records)
			}
		})
	}
}

func expectRecord(t *testing.T, c *harness.Chute, line string) {
	t.Helper()
	stored := harness.Decode[job.Record](t, line)
	expectWhole(t, line, stored)
	if now := c.Await(stored.ID, func(r job.Record) bool { return !r.ExpireAt.IsZero() }); stored.State.Terminal() {
		expectWhole(t, line, now)
	}
	if len(c.Journal()[stored.ID]) == 0 {
		t.Errorf("%s has no completion", stored.ID)
	}
}
