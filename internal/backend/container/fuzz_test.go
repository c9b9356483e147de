package container_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/backend/container"
	_ "github.com/chutejobs/chute/internal/backend/drivers"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/policy"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/expect"
)

func FuzzAManifestTellsTheAgentWhatWasAsked(f *testing.F) {
	f.Add("pack: {}\nscript: echo \"$A\"\nenv: {A: \"<é>\\u2028\\n\"}")
	f.Add("pack: {parallel: 4}\ncommand: [cp, '']\nargs: [-r]\ntimeout: 1s")
	f.Add("pack: {size: 1}\ncommand: [ls]\ninputs: {IN: 'gs://acme/a b/*.fq'}\noutputs: {OUT: gs://acme/out/}")
	cfg, err := config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]"))
	expect.NoError(f, err)
	cfg.Agent = func() (job.Agent, error) { return job.Agent{Bucket: "work"}, nil }
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

	f.Fuzz(func(t *testing.T, text string) {
		req, err := request.Parse("a.yaml", []byte("image: alpine\n"+text))
		if err != nil || req.Each != nil || len(req.Steps) > 0 {
			return
		}
		record := policy.FirstRecord(job.Arrival{ID: api.JobID("a", ""), Nonce: "abc23"}, req, cfg, job.Origin{}, now)
		if !record.IsMember() || record.State == api.Rejected {
			return
		}
		pack, members := job.NewPack([]job.Record{record}, now)
		content, _ := container.EncodeManifest(container.PackManifest(record.AgentSettings(&pack), members))
		var read protocol.Manifest
		expect.NoError(t, json.Unmarshal(content, &read))

		if p := read.Pack; p.Parallel < 1 || p.Timeout <= 0 || p.RunFor < p.Timeout || p.Memory <= 0 || len(read.Jobs) != 1 {
			t.Fatalf("an agent cannot run %s", content)
		}
		told, asked := read.Jobs[0], record.Spec.Roles[0].Program
		if asked.Script == "" {
			expect.Equal(t, "command", told.Command, slices.Concat(asked.Command, asked.Args))
		}
		for name, value := range asked.Env {
			expect.Equal(t, name, told.Env[name], value)
		}
		expectFiles(t, told.Inputs, record.Spec.Inputs)
		expectFiles(t, told.Outputs, record.Spec.Outputs)
	})
}

func expectFiles(t *testing.T, told map[string]protocol.File, asked map[string]api.Location) {
	t.Helper()
	expect.Equal(t, "files", len(told), len(asked))
	for name, want := range asked {
		got, err := api.ParseLocation(told[name].URI)
		expect.NoError(t, err)
		expect.Equal(t, name, got, want)
	}
}
