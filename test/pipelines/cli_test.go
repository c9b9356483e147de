package pipelines

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// words joins a table's columns with single spaces.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func listed(t *testing.T, c *harness.Chute, flags ...string) (ids []string) {
	t.Helper()
	for _, j := range harness.Decode[[]api.Job](t, c.Run(append([]string{"list", "-o", "json"}, flags...)...)) {
		ids = append(ids, j.ID)
	}
	return ids
}

// runFolder writes the files of a run named r1.
func runFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "r1")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestPlanShowsEachStepOffline(t *testing.T) {
	t.Parallel()
	offline := func(code int, args ...string) harness.Output {
		t.Helper()
		out := harness.Command(t, nil, args...)
		if out.Code != code {
			t.Fatalf("chute %v: exit code %d, want %d\n%s", args, out.Code, code, out.Stderr)
		}
		return out
	}
	config := harness.WriteFile(t, "chute.yaml", "targets: [{name: batch, batch: {region: us-central1}}]\n"+runRule)
	offline(0, "check", config)
	harness.Contains(t, words(offline(0, "plan", "--config", config, "gs://chute-inbox/runs/r1/done").Stdout),
		"is a pipeline over the rows of gs://chute-inbox/runs/r1/sheet.csv",
		"# check for each item - default batch # count for each item check default batch # summary once count default batch",
		"made-up", "id.txt", "CHUTE_ITEMS")

	file := harness.WriteFile(t, "a.job.yaml", `image: alpine
each: {values: [first, second]}
env: {V: "{{item.value}}"}
steps: {z: {}, a: {needs: [z]}}
`)
	type step struct {
		Name  string
		Needs []string
		Job   struct{ Objects []json.RawMessage }
	}
	planned := harness.Decode[struct{ Steps []step }](t, offline(0, "plan", file, "-o", "json").Stdout)
	expect.Equal(
		t,
		"steps",
		[]string{planned.Steps[0].Name, planned.Steps[1].Name, planned.Steps[1].Needs[0]},
		[]string{"z", "a", "z"},
	)
	harness.Contains(t, string(planned.Steps[1].Job.Objects[0]), `"V": "first"`)

	harness.Contains(t, offline(2, "plan", "gs://chute-inbox/runs/r1/done", "-e", "X=1").Stderr, "not a rule's job")
	harness.Contains(t, offline(1, "plan", file, "--target", "nowhere").Stderr, "step z", "nowhere")
	tasks := harness.WriteFile(t, "tasks.tsv", "--env A\n1\n")
	harness.Contains(t, offline(1, "plan", file, "--tasks", tasks).Stderr, "cannot take a task file", "each.rows")
}

func TestADroppedRunFailsSaysWhyAndResumesOnce(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, runRule)
	c.AwaitConfig()
	// The second item's key would turn the text after it around.
	const bad, shown = "b\u202e", `b\u202e`
	folder := runFolder(t, map[string]string{
		"sheet.csv": "id,project\na,x\n" + bad + ",y\n", "a.txt": "good\n", bad + ".txt": "corrupt\n", "done": "",
	})
	out := c.Try(1, "drop", folder, "gs://chute-inbox/runs/", "--wait")
	id := strings.TrimSpace(out.Stdout)
	failed := api.StepJobID(id, "check", bad)
	if strings.LastIndex(out.Stderr, "uploaded ") != strings.Index(out.Stderr, "uploaded gs://chute-inbox/runs/r1/done") {
		t.Errorf("the marker was not the last upload:\n%s", out.Stderr)
	}
	harness.Contains(t, out.Stderr, "Running: check ", "check 1/2 (1 failed), count 1/2 (1 failed)", "`chute retry "+id+"`")

	harness.Contains(t, words(c.Run("get", id)), "check 2 0 0 1 1 0 count 2 0 0 1 1 0 summary 1 0 0 0 1 0",
		"check "+shown+" "+failed+" ExitCode: failed with exit code 1", "`chute retry "+id+"` resumes")
	harness.Contains(t, words(c.Run("get", failed)), "Pipeline: "+id+" Step: check Item: "+shown)
	harness.Contains(t, c.Try(1, "logs", id).Stderr, "check of "+shown, "`chute logs "+failed+"`")
	expect.Equal(t, "a plain list", listed(t, c), []string{id})
	piped := words(c.Run("list", "--pipeline", id[:8], "--step", "check"))
	harness.Contains(t, piped, "ID STATE AGE TOOK WHY RAN LABELS STEP ITEM", failed+" Failed", " check "+shown)
	harness.Contains(t, c.Try(2, "list", "--pipeline", id, "--step", "chek").Stderr, "has no step `chek`", "`check`")
	harness.Contains(t, c.Try(2, "list", "--pipeline", failed).Stderr, "is one of the jobs of the pipeline "+id)

	alone := c.Try(1, "retry", failed, "--wait")
	harness.Contains(t, alone.Stderr, "runs alone, outside its pipeline")

	// The label selects two of the pipeline's jobs and that retry, but not the pipeline.
	c.Upload("gs://chute-inbox/runs/r1/"+bad+".txt", "corrected\n")
	out = c.Try(0, "retry", "-l", "project=y", "--wait")
	resumed := strings.TrimSpace(out.Stdout)
	harness.Contains(t, out.Stderr, resumed+" runs 3 of the 5 jobs of "+id+"; 2 succeeded earlier")
	expect.Equal(t, "a plain list", listed(t, c), []string{resumed, strings.TrimSpace(alone.Stdout), id})
	harness.Contains(t, words(c.Run("get", resumed)), "check 2 0 0 2 (1 earlier) 0 0")
	harness.Contains(t, c.Try(0, "retry", "--pipeline", id).Stderr, "was already resumed, as "+resumed)
	c.Run("wait", "--step", "count")
	c.Try(1, "wait", "--pipeline", id, "--step", "count")
	expect.Equal(t, "a backfill of what has failed", c.Run("backfill", "gs://chute-inbox/runs/", "--redo", "failed"), "")
}

func TestDropShowsTheFaultOfASheet(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, runRule)
	c.AwaitConfig()
	folder := runFolder(t, map[string]string{"sheet.csv": "id,project\na,x\na,y\n", "done": ""})
	harness.Contains(t, c.Try(0, "drop", folder, "gs://chute-inbox/runs/").Stderr, "sheet.csv:3: repeats the key `a`")
	file := harness.WriteFile(t, "a.job.yaml", `{image: alpine, each: {rows: "gs://chute-inbox/runs/r1/sheet.csv"}}`)
	harness.Contains(t, c.Try(0, "drop", file, "gs://chute-inbox/").Stderr, "sheet.csv:3: repeats the key `a`")
	harness.Contains(t, c.Try(1, "submit", file).Stderr, "sheet.csv:3: repeats the key `a`")
}

func TestSelectorsOnARunningPipeline(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {held: {limits: {jobs: 0}}}")
	id := c.Submit(`image: alpine
each: {values: [x, y]}
script: "true"
steps: {a: {}, b: {needs: [a], queue: held}, c: {queue: held}}
`)
	c.Run("wait", "--pipeline", id, "--step", "a")
	harness.Contains(t, c.Run("list"), "a 2/2, b 0/2, c 0/2")
	c.Run("queues")
	c.Run("abandon", "--target", "elsewhere")
	harness.Contains(t, c.Try(1, "abandon", id).Stderr, "has no attempt")

	c.Run("cancel", "--pipeline", id, "--step", "c")
	c.AwaitJobs(store.Filter{Pipeline: id, States: []api.State{api.Cancelled}}, 2)
	harness.Contains(t, c.Try(0, "retry", "--step", "c").Stderr, id+" cannot be run again while it is Running")

	harness.Contains(t, c.Run("cancel", "--pipeline", id), id+" is ")
	c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
}

func TestBackfillAndDownstreamResumeAPipeline(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `rules:
  - name: one
    match: "*.go"
    job: {image: alpine, script: "true", each: {values: [x]}, inputs: {IN: "gs://chute-inbox/{{item.value}}"}}
`)
	c.AwaitConfig()
	c.Upload("gs://chute-inbox/a.go", "start")
	id := c.AwaitJobs(store.Filter{}, 1)[0].ID
	c.AwaitEnd(id, api.Failed, api.ReasonStepFailed)
	next := c.Submit(`{image: alpine, script: "true", after: [` + id + `]}`)
	c.AwaitEnd(next, api.Failed, api.ReasonDependencyFailed)

	redone := c.Run("backfill", "gs://chute-inbox/", "--redo", "failed")
	expect.Equal(t, "what the backfill resumes", c.AwaitEnd(redone, api.Failed, api.ReasonStepFailed).RetryOf, id)

	c.Upload("gs://chute-inbox/x", "here now")
	started := strings.Fields(c.Run("retry", "--pipeline", redone, "--downstream", "--wait"))
	expect.Equal(t, "jobs started", len(started), 2)
	expect.Equal(t, "the job downstream", c.AwaitEnd(started[1], api.Succeeded, api.ReasonCompleted).RetryOf, next)
}

func TestAResumeIsRefusedIfTheRuleHasLostItsItems(t *testing.T) {
	t.Parallel()
	const rules = `rules: [{name: one, match: "*.go", job: {image: alpine, script: "false", %s}}]`
	c := harness.Start(t, fmt.Sprintf(rules, "each: {values: [a, b]}"))
	c.Upload("gs://chute-inbox/a.go", "start")
	id := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Failed, api.ReasonStepFailed).ID
	c = c.Restart(fmt.Sprintf(rules, "steps: {main: {}}"))
	harness.Contains(t, c.Try(1, "retry", id, "--current-rule").Stderr, "gained or lost `each`")
}
