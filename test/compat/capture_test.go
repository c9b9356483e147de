package compat

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// capture runs a fixture's requests, and stores the folder, the records and the state that they leave.
func capture(t *testing.T, fixture string) {
	t.Helper()
	c := harness.Start(t, read(t, fixture, "chute.yaml"), func(opts *dev.Options) { opts.Runner = newRunner(t, false) })
	c.AwaitConfig()
	c = c.With("CHUTE_SUBMITTER", "operator") // And not the name of this machine.
	c.Run("pause", "--queue", "paused", "--reason", "maintenance")
	c.Run("schedules", "run", "minutely")
	for _, name := range []string{"photos/cat.jpg", "runs/s42_R1.fq", "runs/s42_R2.fq", "dropped.job.yaml"} {
		c.Upload("gs://chute-inbox/"+name, "image: alpine")
	}
	c.Upload("gs://chute-inbox/samples.csv", "id\n007\n008\n")
	for _, path := range glob(t, fixture+"/requests/*") {
		c.Await(c.Submit(read(t, path)), func(r job.Record) bool { return r.Name != "running" || r.State == api.Running })
	}
	c.Run("cancel", "--queue", "anywhere")

	pipeline := api.JobID("resumed", "k")
	c.AwaitState(api.StepJobID(pipeline, "second", "a"), api.Queued, api.ReasonPaused)
	c.Run("cancel", pipeline)
	c.AwaitEnd(pipeline, api.Cancelled, api.ReasonCancelled)
	resumed := c.Run("retry", pipeline)
	c.AwaitState(api.StepJobID(resumed, "second", "a"), api.Queued, api.ReasonPaused)

	running := c.AwaitState(api.JobID("member-running", "k"), api.Pending, api.ReasonPacked)
	inFlight := []string{resumed, running.ID, running.InPack()}
	harness.Eventually(t, func() error {
		for _, r := range allRecords(t, c.Store) {
			isLeft := slices.Contains(inFlight, r.ID) || r.Pipeline == resumed || r.Queue == "single" || r.Queue == "paused"
			if !isLeft && (r.ExpireAt.IsZero() || !r.DueAt.IsZero()) {
				return errors.New(r.ID + " will change again")
			}
		}
		if stateOf(t, c.Store).Schedules["minutely"].LastTick.JobID == "" {
			return errors.New("the schedule has had no tick")
		}
		return nil
	})
	c.AwaitState(running.ID, api.Pending, api.ReasonPacked) // Its timeout has not passed meanwhile.
	for _, program := range glob(t, filepath.Join(c.Dir, "buckets", dev.Work, job.AgentFolder, "*")) {
		c.Upload("gs://"+dev.Work+"/"+job.AgentFolder+filepath.Base(program), "left out for its size\n")
	}
	expect.NoError(t, c.Local.Close())
	save(t, c.Dir, fixture)
}

func save(t *testing.T, dir, fixture string) {
	t.Helper()
	withStore(t, dir, func(s *store.Store) {
		var records strings.Builder
		for _, record := range allRecords(t, s) {
			if !record.ExpireAt.IsZero() {
				record.ExpireAt = record.ExpireAt.AddDate(100, 0, 0) // Or the fixture would last a month.
				expect.NoError(t, s.Save(t.Context(), &record))
			}
			records.WriteString(job.Encode(record) + "\n")
		}
		expect.NoError(t, os.WriteFile(fixture+"/records.jsonl", []byte(records.String()), 0o600))
		state, err := json.MarshalIndent(stateOf(t, s), "", "  ")
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(fixture+"/state.json", append(state, '\n'), 0o600))
	})
	for _, ofThisMachine := range []string{"batch/cache", "gcloud-local", "ports.json"} {
		expect.NoError(t, os.RemoveAll(filepath.Join(dir, ofThisMachine)))
	}
	tar(t, "-czf", fixture+"/folder.tar.gz", "-C", dir, ".")
}

// allRecords includes those that a plain list leaves out: pipelines' jobs, and packs.
func allRecords(t *testing.T, s *store.Store) (records []job.Record) {
	t.Helper()
	var packs []string
	for record, err := range s.List(t.Context(), store.Filter{WithSteps: true}, 100) {
		expect.NoError(t, err)
		records = append(records, record)
		for _, attempt := range record.Attempts {
			if attempt.Pack != "" && !slices.Contains(packs, attempt.Pack) {
				packs = append(packs, attempt.Pack)
			}
		}
	}
	for _, id := range packs {
		pack, err := s.Get(t.Context(), id)
		expect.NoError(t, err)
		records = append(records, pack)
	}
	return records
}
