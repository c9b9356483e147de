// Package compat opens what earlier releases stored, and sends what was written for them.
//
// Each folder in testdata is one stored format. Its files are never edited.
package compat

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var newFixture = flag.String("capture", "", "first fill this folder of testdata, from its chute.yaml and requests")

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
			t.Parallel()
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

			var stored state
			if text, err := os.ReadFile(fixture + "/state.json"); !errors.Is(err, os.ErrNotExist) {
				stored = harness.Decode[state](t, string(text))
				withStore(t, dir, func(s *store.Store) { expectWhole(t, string(text), stateOf(t, s)) })
			}

			c := harness.Start(
				t,
				read(t, fixture, "chute.yaml"),
				func(opts *dev.Options) { opts.Dir, opts.Runner = dir, newRunner(t, true) },
			)
			for _, pause := range stored.Pauses {
				c.AwaitState(api.JobID("member-held", "k"), api.Queued, api.ReasonPaused)
				c.Run("resume", "--queue", pause.Queue)
			}
			var records []job.Record
			for line := range strings.Lines(read(t, fixture, "records.jsonl")) {
				records = append(records, expectRecord(t, c, line))
			}
			harness.Contains(t, c.Run("logs", api.JobID("plain", "k")), "ran alpine")

			// What was sent before is still a duplicate: ids and fingerprints are as they were.
			for _, path := range glob(t, fixture+"/requests/*") {
				c.Submit(read(t, path))
			}
			c.AwaitQuiet(gcp.Requests)
			harness.Contains(t, c.Try(0, "backfill", "gs://chute-inbox/").Stderr, "started 0 jobs; 2 existed already")
			expect.Equal(t, "jobs", requested(allRecords(t, c.Store)), requested(records))
		})
	}
}

// requested returns the ids of the records, but for packs and schedules' jobs, which Chute makes as it goes.
func requested(records []job.Record) (ids []string) {
	for _, record := range records {
		if !record.IsPack() && record.Source.Schedule == "" {
			ids = append(ids, record.ID)
		}
	}
	return slices.Sorted(slices.Values(ids))
}

// expectRecord checks that an ended job is as it was, and that one in flight succeeds.
func expectRecord(t *testing.T, c *harness.Chute, line string) job.Record {
	t.Helper()
	stored := harness.Decode[job.Record](t, line)
	expectWhole(t, line, stored)
	now := c.Await(stored.ID, func(r job.Record) bool { return !r.ExpireAt.IsZero() })
	// A timeout goes on counting while the fixture ages.
	timedOut := stored.State == api.Running && now.Reason == api.ReasonTimeout
	switch {
	case stored.State.Terminal():
		expectWhole(t, line, now)
	case !stored.IsPack() && !timedOut && now.State != api.Succeeded:
		t.Errorf("%s has not succeeded:\n%s", stored.ID, harness.Story(now))
	}
	if !stored.IsPack() {
		expectOneEvent(t, c, stored.ID)
	}
	return stored
}

// expectOneEvent allows identical copies.
func expectOneEvent(t *testing.T, c *harness.Chute, id string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if len(c.Journal()[id]) == 0 {
			return errors.New(id + " has no completion")
		}
		return nil
	})
	copies := c.Journal()[id]
	for _, event := range copies[1:] {
		expect.Equal(t, "a copy of the event of "+id, event, copies[0])
	}
}
