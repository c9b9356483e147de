package pipeline_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	_ "github.com/chutejobs/chute/internal/backend/drivers"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pipeline"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
)

var id = api.JobID("run", "k")

func parse(t *testing.T, text string) request.Request {
	t.Helper()
	req, err := request.Parse("p.yaml", []byte("image: alpine\n"+text))
	expect.NoError(t, err)
	return req
}

func chainPlan(t *testing.T) *pipeline.Plan {
	t.Helper()
	req := parse(t, chain)
	items, err := pipeline.Listed(req)
	expect.NoError(t, err)
	return pipeline.NewPlan(req, items)
}

func titles(jobs []pipeline.Job) string {
	var all []string
	for _, j := range jobs {
		all = append(all, j.Step.Name+j.Item.Key)
	}
	return strings.Join(all, " ")
}

const chain = `
each: {values: [1, 2]}
steps: {index: {once: true}, qc: {needs: [index]}, align: {needs: [qc]}, sum: {needs: [align], once: true}}
`

func TestJobsComeAfterAllThatTheyNeed(t *testing.T) {
	expect.Equal(t, "jobs", titles(chainPlan(t).Jobs()), "index qc1 align1 qc2 align2 sum")
}

func TestAResumeRunsWhatDidNotSucceedAndAllThatNeedsIt(t *testing.T) {
	for name, test := range map[string]struct {
		states map[string]api.State
		want   string
	}{
		"one item failed":       {map[string]api.State{"qc2": api.Failed, "align2": api.Failed, "sum": api.Failed}, "qc2 align2 sum"},
		"only the summary":      {map[string]api.State{"sum": api.Cancelled}, "sum"},
		"a record has expired":  {map[string]api.State{"qc1": ""}, "qc1 align1 sum"},
		"all were since mended": {nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			old, endings := chainPlan(t), map[string]pipeline.Ending{}
			for _, j := range old.Jobs() {
				state, differs := test.states[j.Step.Name+j.Item.Key]
				if !differs {
					state = api.Succeeded
				}
				endings[old.ID(id, j)] = pipeline.Ending{ID: old.ID(id, j), State: state, Ran: state != ""}
			}
			resumed := chainPlan(t)
			expect.NoError(t, resumed.Resume(id, old, endings, true))
			expect.Equal(t, "jobs", titles(resumed.Jobs()), test.want)
		})
	}
}

func TestAResumeWaitsForAJobThatIsRunAgainOnItsOwn(t *testing.T) {
	old := chainPlan(t)
	endings := map[string]pipeline.Ending{api.StepJobID(id, "qc", "2"): {ID: "qc-retry", State: api.Running}}
	err := chainPlan(t).Resume(id, old, endings, true)
	expect.Equal(t, "error", fmt.Sprint(err), "qc of 2 is being run again as qc-retry; cancel that, or wait for its end")
}

func TestAResumeThatMadeNoJobPassesOnTheTasksThatWereLeft(t *testing.T) {
	left := pipeline.Earlier{ID: "index-first", Tasks: "2"}
	old, resumed := chainPlan(t), chainPlan(t)
	old.Earlier = map[string]map[string]pipeline.Earlier{"index": {"": left}}
	expect.NoError(t, resumed.Resume(id, old, nil, true))
	expect.Equal(t, "what is kept of the array", resumed.Earlier["index"][""], left)
}

func TestAChangedPlanIsNotUsed(t *testing.T) {
	content := chainPlan(t).Encode()
	stored := job.Object{SHA256: job.SHA256(content)}
	plan, err := pipeline.Decode(stored, content)
	expect.NoError(t, err)
	expect.Equal(t, "plan", plan, chainPlan(t))
	if _, err := pipeline.Decode(stored, append(content, ' ')); !errors.Is(err, job.ErrPlanLost) {
		t.Errorf("got %v, want ErrPlanLost", err)
	}
}

func TestAColumnInAnotherCaseAndACodeFenceChangeNoItem(t *testing.T) {
	req := parse(t, `each: {rows: s.csv, key: Sample_ID}`)
	items, err := pipeline.FromSheet(req, "s.csv", []byte("```csv\nlane,SAMPLE_ID\n1,007\n```\n"))
	expect.NoError(t, err)
	want := pipeline.Item{Key: "007", Values: map[string]string{"lane": "1", "Sample_ID": "007"}, From: "s.csv:3"}
	expect.Equal(t, "items", items, []pipeline.Item{want})
}

func TestItemsPastTheLimitAreRefused(t *testing.T) {
	search, err := pipeline.NewSearch(parse(t, `each: {files: "gs://acme/in/{id:*}.fq"}`), nil)
	expect.NoError(t, err)
	expect.Equal(t, "prefix", search.Prefix.String(), "gs://acme/in/")
	for i := 0; err == nil; i++ {
		err = search.Add(rule.Object{Bucket: "acme", Name: fmt.Sprintf("in/%d.fq", i)})
	}
	expect.Equal(t, "error", err.Error(), "gs://acme/in/10000.fq: is one item too many; the limit is 10000")
}

// A rule fills in an object's name, and then the pipeline an item's value. Neither may be read as a template or a wildcard.
func TestValuesStayTextThroughBothRoundsOfTemplates(t *testing.T) {
	cfg, err := config.Parse("chute.yaml", []byte(`
targets: [{name: batch, batch: {region: us-central1}}]
rules:
  - name: run
    match: "{run:*}"
    job:
      image: alpine
      script: "true"
      staging: copy
      each: {values: ["{{object.metadata.item}}"]}
      env: {BOTH: '{{match.run}}|{{item.value}}|{{"{{"}}item.value}}'}
      steps:
        a: {inputs: {IN: "gs://acme/{{match.run}}/{{item.value}}"}, outputs: {OUT: "gs://acme/{{item.value}}/{{job.id}}"}}
`))
	expect.NoError(t, err)
	cfg.Agent = func() (job.Agent, error) { return job.Agent{Bucket: "work"}, nil }
	parts := []string{
		"{{",
		"}}",
		"{",
		"*",
		`"`,
		"item.value",
		"{{item.value}}",
		"{{job.id}}",
		`{{"*"}}`,
		`{{"{"}}`,
		`{{"{{"}}`,
		"$(x)",
		"a",
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		return parts[random.IntN(len(parts))] + parts[random.IntN(len(parts))] + parts[random.IntN(len(parts))]
	}
	for range 300 {
		run, value := text(), text()
		object := rule.Object{Bucket: "inbox", Name: run, Size: 1, Metadata: map[string]string{"item": value}}
		filled, err := rule.Evaluate(cfg, "inbox", object)[0].Request()
		expect.NoError(t, err)
		req, err := request.Parse("", filled.JSON())
		expect.NoError(t, err)
		items, err := pipeline.Listed(req)
		expect.NoError(t, err)
		plan := pipeline.NewPlan(req, items)
		record := pipeline.Record(job.Arrival{ID: id}, req, cfg, job.Origin{}, plan, job.Object{}, time.Now())
		expect.Equal(t, record.Message, record.State, api.Queued)

		made := pipeline.NewMaker(&record, req, cfg, plan).Record(plan.Jobs()[0], time.Now())
		expect.Equal(t, "env", made.Spec.Roles[0].Env["BOTH"], run+"|"+value+"|{{item.value}}")
		expect.Equal(t, "input", made.Spec.Inputs["IN"].Name, run+"/"+value)
		expect.Equal(t, "output", made.Spec.Outputs["OUT"].Name, value+"/"+made.ID)
		expect.Equal(t, "wildcards", len(made.Spec.Wildcards), 0)
	}
}

func TestARuleFillsItsGlobWithText(t *testing.T) {
	cfg, err := config.Parse("chute.yaml", []byte(`
rules: [{name: run, match: "{run:*}/done", job: {image: alpine, each: {files: "gs://inbox/{{match.run}}/{id:*}.fq"}}}]`))
	expect.NoError(t, err)
	req, err := rule.Evaluate(cfg, "inbox", rule.Object{Bucket: "inbox", Name: `*{a,[b]}\/done`})[0].Request()
	expect.NoError(t, err)
	search, err := pipeline.NewSearch(req, nil)
	expect.NoError(t, err)
	expect.Equal(t, "prefix", search.Prefix.Name, `*{a,[b]}\/`)
}

func TestARuleWhoseStepWouldStartItAgainIsRefused(t *testing.T) {
	cfg, err := config.Parse("chute.yaml", []byte(`
rules:
  - name: run
    match: "in/*.fq"
    job: {image: alpine, each: {files: "gs://inbox/in/*"}, steps: {a: {outputs: {OUT: "{{item.uri}}.trimmed.fq"}}}}`))
	expect.NoError(t, err)
	if err := rule.CheckLoops(cfg, "inbox"); err == nil || !strings.Contains(err.Error(), "would start itself in a loop") {
		t.Errorf("got %v, want a loop", err)
	}
}
