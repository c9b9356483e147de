package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

// asReleased takes from a document what the first release did not write.
func (f fixture) asReleased(t *testing.T, id string) {
	t.Helper()
	var tags []string
	for _, tag := range must(f.jobs.Doc(id).Get(t.Context())).Data()["tags"].([]any) {
		if text := tag.(string); !strings.HasPrefix(text, "search:") && !strings.HasPrefix(text, "slug:") {
			tags = append(tags, text)
		}
	}
	must(f.jobs.Doc(id).Update(t.Context(), []firestore.Update{
		{Path: "tags", Value: tags}, {Path: "state", Value: firestore.Delete}, {Path: "cost", Value: firestore.Delete},
	}))
}

func TestASummaryAgreesWithTheRecords(t *testing.T) {
	t.Parallel()
	f := start(t)
	at := func(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }
	cfg := must(config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]")))
	submission := intake.Parse("a.job.yaml", []byte("{image: alpine, script: work}"), "key")
	targets := submission.Record(cfg, "nonce", epoch).Spec.Targets
	const firstStep, pipeline, pack = 240, 360, 361
	all := f.saveAll(t, pack+1, func(n int, r *job.Record) {
		r.State, r.EstimatedCost = []api.State{api.Succeeded, api.Failed, api.Rejected}[min(n%7/3, 2)], float64(n)/100
		r.Labels, r.Source.Rule = map[string]string{"half": fmt.Sprint(n % 2)}, "notes"
		switch {
		case n == pack:
			r.Spec = &job.Spec{Pack: &job.Pack{}}
		case n == pipeline:
			r.Source.Object = &api.Location{Bucket: "inbox", Name: "run7/samples.csv"}
			r.Spec = &job.Spec{Pipeline: &job.Pipeline{Plan: job.Object{URI: api.Location{Bucket: "work", Name: "plan"}}}}
		case n >= firstStep:
			r.Pipeline, r.Step, r.Source.Rule, r.ForRules = id(pipeline), "align", "", []string{"notes"}
		}
		if r.Spec != nil {
			r.Spec.Targets, r.Next.Target = targets, "batch"
		}
	})
	starts := []time.Time{at(-100), at(0), at(50), at(300)}
	type key struct {
		Period int
		State  api.State
	}
	periodOf := func(t time.Time) int {
		return slices.IndexFunc(append(slices.Clone(starts[1:]), at(1000)), t.Before)
	}
	check := func(filter store.Filter, showsSteps bool, selects func(n int) bool) (reads int) {
		t.Helper()
		wantJobs, wantCost, gotJobs, gotCost := map[key]int{}, map[key]job.Microdollars{}, map[key]int{}, map[key]job.Microdollars{}
		for n, r := range all[:pack] {
			if !selects(n) {
				continue
			}
			counted, cost := 1, job.ToMicrodollars(r.EstimatedCost)
			if r.Pipeline != "" && !showsSteps {
				counted = 0
			}
			if n == pipeline {
				cost = 0
			}
			wantJobs[key{periodOf(r.CreatedAt), r.State}] += counted
			wantCost[key{periodOf(r.CreatedAt), r.State}] += cost
		}
		summary := must(f.Summarize(t.Context(), filter, func(time.Time) []time.Time { return starts }))
		for _, tally := range summary.Tallies {
			gotJobs[key{periodOf(tally.From), tally.State}] += tally.Jobs
			gotCost[key{periodOf(tally.From), tally.State}] += tally.Cost
		}
		expect.Equal(t, fmt.Sprintf("jobs of %+v", filter), gotJobs, wantJobs)
		expect.Equal(t, fmt.Sprintf("cost of %+v", filter), gotCost, wantCost)
		return summary.Reads
	}
	checkAll := func() (mostReads int) {
		half := map[string]string{"half": "1"}
		check(store.Filter{Labels: half, Queue: "default"}, true, func(n int) bool { return n%2 == 1 })
		isOfPipeline := func(n int) bool { return n >= firstStep }
		check(store.Filter{Search: "samples.csv"}, false, isOfPipeline)
		check(store.Filter{Search: id(pipeline)[:8]}, false, isOfPipeline)
		check(store.Filter{Search: "samples", Rule: "notes"}, false, isOfPipeline)
		check(store.Filter{Search: "samples", Labels: half}, false, func(n int) bool { return n >= firstStep && n%2 == 1 })
		check(store.Filter{Rule: "notes", Labels: half}, false, func(n int) bool { return n%2 == 1 })
		return max(
			check(store.Filter{}, false, func(int) bool { return true }),
			check(store.Filter{Rule: "notes"}, false, func(int) bool { return true }),
			check(store.Filter{Since: at(20), Until: at(200)}, false, func(n int) bool { return n >= 20 && n < 200 }),
			check(store.Filter{Labels: half}, true, func(n int) bool { return n%2 == 1 }),
			check(store.Filter{Queue: "default", States: []api.State{api.Failed, api.Rejected}}, true,
				func(n int) bool { return n%7 >= 3 }),
		)
	}
	if reads := checkAll(); reads > 60 {
		t.Errorf("a summary that an index can serve took %d reads", reads)
	}
	f.asReleased(t, id(31))
	checkAll()
}

func TestASearchFindsNamesFilesAndIDs(t *testing.T) {
	t.Parallel()
	f := start(t)
	names := []string{"16S-qc", "解析", "align", "align-fast", "Größe", "16S-qc", "解析", "align", "notes", "check"}
	all := f.saveAll(t, len(names), func(n int, r *job.Record) {
		r.Name, r.ID = names[n], api.JobID(names[n], fmt.Sprint(n))
		switch r.Name {
		case "notes":
			r.Source.Object = &api.Location{Bucket: "inbox", Name: "run 7/cafe\u0301.fq.gz"}
		case "check":
			r.Pipeline, r.Step, r.Item = api.JobID("rnaseq", ""), "check", "gs://reads/a/s42.bam"
		}
	})
	for _, r := range all[:3] {
		f.asReleased(t, r.ID)
	}
	for text, want := range map[string][]int{
		"16S-qc": {5, 0}, " 16s-QC ": {5, 0}, "解析": {6, 1}, "GRÖSSE": {4}, "align": {7, 3, 2}, "ali": {7, 3, 2},
		all[2].ID[:10]: {2}, all[7].ID: {7}, "café.fq.gz": {8}, "café": {8}, "run 7/café.fq.gz": {8},
		"gs://inbox/run 7/café.fq.gz": {8}, "s42.bam": {9}, "rnaseq": {9}, "check": {9}, "解": nil, "a/../\x00": nil,
	} {
		var wanted, paged []string
		for _, n := range want {
			wanted = append(wanted, all[n].ID)
		}
		for after := new(store.Cursor); after != nil; {
			page := must(f.Page(t.Context(), store.Filter{Search: text}, *after, 1))
			paged, after = append(paged, idsOf(page.Records)...), page.Next
		}
		expect.Equal(t, "pages of "+text, paged, wanted)
		expect.Equal(t, "list of "+text, f.list(t, store.Filter{Search: text, Queue: "default"}, 2), wanted)
	}
	expect.Equal(t, "in a period", f.list(t, store.Filter{Search: "解析", Since: all[2].CreatedAt}, 2), []string{all[6].ID})
}

func TestASummarySaysWhereItLeftOutOlderPipelines(t *testing.T) {
	t.Parallel()
	f := start(t)
	cfg := must(config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]")))
	targets := intake.Parse("a.job.yaml", []byte("{image: alpine, script: work}"), "key").Record(cfg, "nonce", epoch).Spec.Targets
	sheet := api.Location{Bucket: "inbox", Name: "samples.csv"}
	// Each of 102 pipelines is followed by its one job.
	all := f.saveAll(t, 204, func(n int, r *job.Record) {
		r.State, r.EstimatedCost = api.Succeeded, 1
		if n%2 == 1 {
			r.Pipeline, r.Step = id(n-1), "align"
			return
		}
		r.Spec = &job.Spec{Pipeline: &job.Pipeline{Plan: job.Object{URI: sheet}}, Targets: targets}
		r.Source.Object, r.Next.Target = &sheet, "batch"
	})
	summary := must(
		f.Summarize(t.Context(), store.Filter{Search: "samples"}, func(t time.Time) []time.Time { return []time.Time{t} }),
	)
	var sum store.Tally
	for _, tally := range summary.Tallies {
		sum.Jobs, sum.Cost = sum.Jobs+tally.Jobs, sum.Cost+tally.Cost
	}
	expect.Equal(t, "the total", sum, store.Tally{Jobs: 100, Cost: job.ToMicrodollars(100)})
	expect.Equal(t, "its start", summary.StoppedAt.UTC(), all[4].CreatedAt)
}
