package pipeline_test

import (
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pipeline"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/expect"
)

// Another worker makes the jobs from the stored plan and request, so those must give the jobs that were checked on arrival.
func FuzzAStoredPlanGivesTheJobsThatWereChecked(f *testing.F) {
	const rows = "each: {rows: gs://acme/s.csv, key: id}\n"
	f.Add(chain, "")
	f.Add("steps: {a: {}, b: {needs: [a], array: {count: 2}}, c: {needs: [a, b]}}", "")
	f.Add(rows+`env: {NOTE: "{{item.note}}"}`, "id;note\n007;{{item.id}}\nZoë;<\"a\">\n")
	f.Add(rows+`steps: {a: {outputs: {OUT: "gs://acme/out/{{item.id}}"}}, b: {needs: [a], once: true}}`, "id\na\n../b\n")
	cfg, err := config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]"))
	expect.NoError(f, err)
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

	f.Fuzz(func(t *testing.T, text, sheet string) {
		req, err := request.Parse("p.yaml", []byte("image: alpine\n"+text))
		if err != nil || req.Each == nil && len(req.Steps) == 0 || req.Each != nil && req.Each.Files != "" {
			return
		}
		items, err := pipeline.Listed(req)
		if req.Each != nil && req.Each.Rows != "" {
			items, err = pipeline.FromSheet(req, "s.csv", []byte(sheet))
		}
		if err != nil {
			return
		}
		plan := pipeline.NewPlan(req, items)
		content := plan.Encode()
		stored := job.Object{URI: api.Location{Bucket: "work", Name: "p/plan.json"}, SHA256: job.SHA256(content)}
		whole := pipeline.Record(job.Arrival{ID: id, Name: "run", Nonce: "abc23"}, req, cfg, job.Origin{}, plan, stored, now)
		if whole.State == api.Rejected {
			return
		}

		readPlan, err := pipeline.Decode(stored, content)
		expect.NoError(t, err)
		readRequest, err := request.Parse("p.json", req.JSON())
		expect.NoError(t, err)
		checked, later := pipeline.NewMaker(&whole, req, cfg, plan), pipeline.NewMaker(&whole, readRequest, cfg, readPlan)
		jobs, readJobs := plan.Jobs(), readPlan.Jobs()
		if len(jobs) == 0 || len(readJobs) != len(jobs) {
			t.Fatalf("%d jobs were checked, and %d are made", len(jobs), len(readJobs))
		}
		var made []string
		for i, j := range readJobs {
			record := later.Record(j, now)
			expect.Equal(t, "job", job.Encode(record), job.Encode(checked.Record(jobs[i], now)))
			needs := record.Spec.After
			if j.Step.Once {
				needs = pipeline.NewGathering(readPlan, &record).IDs()
			}
			isLater := func(id string) bool { return !slices.Contains(made, id) }
			if slices.Contains(made, record.ID) || slices.ContainsFunc(needs, isLater) || len(needs) < len(j.Step.Needs) {
				t.Errorf("%s needs the steps %q and waits for %q, and is made after %q", record.ID, j.Step.Needs, needs, made)
			}
			made = append(made, record.ID)
		}
	})
}
