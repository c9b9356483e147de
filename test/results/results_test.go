// Package results tests the commands that read what jobs have left: results, fetch and logs.
package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const config = "targets: [{name: batch, batch: {region: us-central1}}]\n"

// filesIn returns each file's content, by its path.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = strings.TrimSpace(string(content))
		return err
	}))
	return files
}

func rows(t *testing.T, c *harness.Chute, id string) []remote.Result {
	t.Helper()
	return harness.Decode[[]remote.Result](t, c.Run("results", id, "-o", "json"))
}

func TestSweepAcrossARetry(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	c.Upload("gs://chute-inbox/sweep/1/RESULT", `{"loss": "of an earlier sweep"}`)
	c.Upload("gs://chute-inbox/gate/open", "no")
	first := c.Submit(`name: sweep
image: alpine
inputs: {GATE: gs://chute-inbox/gate/open}
outputs: {OUT: gs://chute-inbox/sweep/}
array: {tasks: [{env: {LR: "0.1"}}, {env: {LR: "-1e-3"}}, {env: {LR: "=1+1"}}]}
script: |
  echo "lr $LR, gate $(cat "$GATE")"
  if [ "$CHUTE_TASK_INDEX" = 1 ] && [ "$(cat "$GATE")" = no ]; then exit 3; fi
  mkdir -p "$OUT/$CHUTE_TASK_INDEX"
  echo "{\"loss\": -$CHUTE_TASK_INDEX.5, \"LR\": \"@x\"}" > "$OUT/$CHUTE_TASK_INDEX/RESULT"
`)
	c.AwaitEnd(first, api.Failed, api.ReasonExitCode)
	out := c.Try(0, "results", first, "-o", "csv")
	expect.Equal(t, "the table", out.Stdout,
		"task,LR,state,loss,result.LR\n0,0.1,Succeeded,-0.5,'@x\n1,-1e-3,Failed,,\n2,'=1+1,Succeeded,-2.5,'@x\n")
	harness.Contains(t, out.Stderr, "sweep/1/RESULT is older than the job", "did not succeed")
	dir := t.TempDir()
	harness.Contains(t, c.Try(1, "fetch", first, dir).Stderr, "2 downloaded", "left out 1 file", "did not succeed")

	c.Upload("gs://chute-inbox/gate/open", "yes")
	retry := c.Run("retry", first, "--wait")
	for _, id := range []string{first, retry} {
		var got []string
		for _, row := range rows(t, c, id) {
			got = append(got, fmt.Sprint(row.Job, " ", row.State))
		}
		expect.Equal(t, "the rows of "+id, got, []string{first + " Succeeded", retry + " Succeeded", first + " Succeeded"})
	}
	harness.Contains(t, c.Try(0, "fetch", "sweep", dir).Stderr, "this is the newest, "+retry, "1 downloaded, 2 already there")
	expect.Equal(t, "task 1's file", filesIn(t, dir)["OUT/1/RESULT"], `{"loss": -1.5, "LR": "@x"}`)

	expect.Equal(t, "a task that was retried", c.Run("logs", "sweep", "--task", "1"), "[task-1] lr -1e-3, gate yes")
	expect.Equal(t, "its first run", c.Run("logs", first, "--task", "1"), "[task-1] lr -1e-3, gate no")
	expect.Equal(t, "a task that was not", c.Run("logs", retry, "--task", "0"), "[task-0] lr 0.1, gate no")
	harness.Contains(t, c.Try(1, "logs", retry, "--task", "3").Stderr, "its tasks are 0 to 2")

	c.Upload("gs://chute-inbox/sweep/0/RESULT", `{"loss": "of a later sweep"}`)
	overwritten := rows(t, c, retry)[0]
	expect.Equal(t, "a later job's result", overwritten.Result, nil)
	harness.Contains(t, overwritten.Warning, "after the job had ended")
	c.Try(0, "fetch", retry, dir, "--all")
	harness.Contains(t, filesIn(t, dir)["OUT/0/RESULT"], "of a later sweep")
}

func TestTasksOfATableHaveTheirOwnOutputs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	table := "--env N,--env PADDING,--output RESULT,--output PARTS\n"
	for n := range 4 {
		// The padding makes the table too large for a request.
		table += fmt.Sprintf(
			"%d,%s,gs://chute-inbox/r/%[1]d.json,gs://chute-inbox/p/%[1]d/*.txt\n",
			n,
			strings.Repeat("x", 30<<10),
		)
	}
	request := harness.WriteFile(t, "a.job.yaml", "image: alpine\nscript: |\n"+
		`  echo "[$N]" > "$RESULT"; echo $N > "$(dirname "$PARTS")/a.txt"`)
	id := c.Run("submit", request, "--tasks", harness.WriteFile(t, "tasks.csv", table))
	if c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted).Spec.Array.Table == nil {
		t.Fatal("the tasks are in the record")
	}
	last := rows(t, c, id)[3]
	expect.Equal(
		t,
		"the last row",
		[]any{last.Variables["N"], harness.Decode[[]int](t, string(last.Result))},
		[]any{"3", []int{3}},
	)

	c.Upload("gs://chute-inbox/p/0/other.bin", "no match")
	dir, want := t.TempDir(), map[string]string{}
	for n := range 4 {
		want[fmt.Sprintf("RESULT/%d/%[1]d.json", n)], want[fmt.Sprintf("PARTS/%d/a.txt", n)] = fmt.Sprintf(
			"[%d]",
			n,
		), fmt.Sprint(
			n,
		)
	}
	listed := harness.Decode[[]json.RawMessage](t, c.Run("fetch", id, dir, "--all", "-o", "json"))
	expect.Equal(t, "the files", filesIn(t, dir), want)
	expect.Equal(t, "the files listed", len(listed), len(want))
}

func TestResumedPipeline(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	c.Upload("gs://chute-inbox/gate/refused", "../b")
	first := c.Submit(`image: alpine
each: {values: [a, ../b]}
env: {V: "{{item.value}}"}
steps:
  count:
    inputs: {REFUSED: gs://chute-inbox/gate/refused}
    outputs: {OUT: gs://chute-inbox/counts/}
    script: test "$V" != "$(cat "$REFUSED")" && echo 7 > "$OUT/RESULT"
`)
	c.Try(1, "wait", first)
	c.Upload("gs://chute-inbox/gate/refused", "none")
	resume := c.Run("retry", first, "--wait")
	expect.Equal(t, "the table", c.Run("results", resume, "-o", "csv"), "job,step,item,V,state,result\n"+
		api.StepJobID(first, "count", "a")+",count,a,a,Succeeded,7\n"+
		api.StepJobID(resume, "count", "../b")+",count,../b,../b,Succeeded,7")
	dir := t.TempDir()
	c.Run("fetch", first, dir)
	expect.Equal(t, "the files", filesIn(t, dir), map[string]string{"count/..%2Fb/OUT/RESULT": "7"})

	planned := rows(t, c, resume)
	plan := c.AwaitEnd(resume, api.Succeeded, api.ReasonCompleted).Spec.Pipeline.Plan.URI
	expect.NoError(t, c.Cloud.Storage.Bucket(plan.Bucket).Object(plan.Name).Delete(t.Context()))
	expect.Equal(t, "the rows without the plan", rows(t, c, resume), []remote.Result{planned[1], planned[0]})
}

func TestASharedNameMeansTheNewestOnlyToRead(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	var ids []string
	for n, name := range []string{"hello", "hello", "hello-world"} {
		ids = append(ids, c.Submit(fmt.Sprintf("{name: %s, image: alpine, script: echo %d}", name, n)))
	}
	c.Run("wait", ids[0], ids[1], ids[2])
	for _, command := range []string{"get", "logs", "results", "fetch", "wait"} {
		harness.Contains(t, c.Try(0, command, "hello").Stderr, "Several jobs are named hello; this is the newest, "+ids[1])
	}
	for _, args := range [][]string{{"cancel", "hello"}, {"retry", "hello"}, {"get", "hel"}} {
		harness.Contains(t, c.Try(1, args...).Stderr, "type more of the id")
	}
}

func TestANameFindsItsJobThoughTheIDSpellsItOtherwise(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	for _, name := range []string{"train_v2", "Align", "nightly-variant-calling-pipeline"} {
		request := fmt.Sprintf("{name: %s, image: alpine, script: 'true'}", name)
		c.Submit(request)
		newest := c.Submit(request)
		expect.Equal(t, "the job named "+name, harness.Decode[api.Job](t, c.Run("get", name, "-o", "json")).ID, newest)
	}
	c.Try(1, "get", "train_v3")
}

func TestListShowsUploadsSinceATime(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	old := c.AwaitEnd(c.Submit("{image: alpine, script: 'true'}"), api.Succeeded, api.ReasonCompleted)
	c.Upload("gs://chute-inbox/a.job.yaml", "{image: alpine, script: 'true', labels: {order: x1}}")
	c.AwaitJobs(store.Filter{}, 2)
	lines := strings.Split(c.Run("list", "--since", old.FinishedAt.Format(time.RFC3339Nano)), "\n")
	expect.Equal(t, "the lines", len(lines), 2)
	expect.Equal(t, "the columns", strings.Fields(lines[0]), strings.Fields("ID STATE AGE TOOK WHY RAN OBJECT LABELS"))
	harness.Contains(t, lines[1], "gs://chute-inbox/a.job.yaml", "order=x1")
	harness.Contains(t, c.Run("list", "--since", "1h"), old.ID)
	harness.Contains(t, c.Try(2, "list", "--since", "yesterday").Stderr, "--since", "such as 2h or 7d")
}

func TestEachRetryHasItsOwnFolder(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	c.Upload("gs://chute-inbox/gate/open", "0")
	first := c.Submit(`image: alpine
inputs: {GATE: gs://chute-inbox/gate/open}
outputs: {OUT: "gs://chute-inbox/runs/{{job.id}}/"}
array: {count: 2}
script: mkdir -p "$OUT/$CHUTE_TASK_INDEX"; cp "$GATE" "$OUT/$CHUTE_TASK_INDEX/RESULT"; test $CHUTE_TASK_INDEX = "$(cat "$GATE")"
`)
	c.AwaitEnd(first, api.Failed, api.ReasonExitCode)
	c.Upload("gs://chute-inbox/gate/open", "1")
	retry := c.Run("retry", first, "--wait")
	expect.Equal(t, "the table", c.Run("results", retry, "-o", "csv"), "task,state,result\n0,Succeeded,0\n1,Succeeded,1")
	dir := t.TempDir()
	c.Run("fetch", retry, dir)
	expect.Equal(t, "the files", filesIn(t, dir), map[string]string{"OUT/0/RESULT": "0", "OUT/1/RESULT": "1"})
}

func TestFetchHasTheFilesOfEveryRunOrSaysWhichItLacks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	c.Upload("gs://chute-inbox/gate/open", "2")
	task := func(n int, folder string) string {
		return fmt.Sprintf("{outputs: {OUT: gs://chute-inbox/%s/, OWN: gs://chute-inbox/own/%d}}", folder, n)
	}
	first := c.Submit(`image: alpine
inputs: {GATE: gs://chute-inbox/gate/open}
array: {tasks: [` + strings.Join([]string{task(0, "a"), task(1, "a"), task(2, "b"), task(3, "b")}, ", ") + `]}
script: n=$CHUTE_TASK_INDEX; test $n -lt "$(cat "$GATE")" && echo $n | tee "$OWN" >"$OUT/$((n % 2))"
`)
	c.AwaitEnd(first, api.Failed, api.ReasonExitCode)
	c.Upload("gs://chute-inbox/gate/open", "4")
	retry, dir := c.Run("retry", first, "--wait"), t.TempDir()
	c.Run("fetch", retry, dir)
	expect.Equal(t, "the files", len(filesIn(t, dir)), 8)

	c.Upload("gs://chute-inbox/own/0", "of a later job")
	harness.Contains(t, c.Try(1, "fetch", retry, dir).Stderr, "something else has since written 1 output")
	c.Run("fetch", retry, dir, "--all")
	expect.NoError(t, c.Cloud.Storage.Bucket("chute-inbox").Object("own/0").Delete(t.Context()))
	harness.Contains(t, c.Try(1, "fetch", retry, dir).Stderr, "has since lost 1 output")
}

func TestTasksThatHaveEndedShowWhileOthersRun(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, config)
	id := c.Submit(
		"{image: alpine, array: {count: 3}, script: 'test $CHUTE_TASK_INDEX != 2 || sleep 60; exit $CHUTE_TASK_INDEX'}",
	)
	c.AwaitState(id, api.Running, api.ReasonStarted)
	const ended = "task,state\n0,Succeeded\n1,Failed\n"
	harness.Eventually(t, func() error {
		if table := c.Run("results", id, "-o", "csv"); table != ended+"2,Running" {
			return errors.New(table)
		}
		return nil
	})
	c.Run("cancel", id)
	c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	expect.Equal(t, "after a cancel", c.Run("results", id, "-o", "csv"), ended+"2,Cancelled")
}
