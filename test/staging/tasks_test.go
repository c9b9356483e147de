package staging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func submitTasks(t *testing.T, request, table string) []string {
	return []string{"submit", harness.WriteFile(t, "a.job.yaml", request), "--tasks", harness.WriteFile(t, "tasks.tsv", table)}
}

func TestATaskWithoutItsOutputFailsAndRunsAgainAlone(t *testing.T) {
	// Long values make a table of few rows too large for a request.
	for name, padding := range map[string]int{"in the request": 1, "uploaded": 50 << 10} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, c *harness.Chute) {
				table := "--env PAD\t--input IN\t--output OUT\n"
				for i, content := range []string{"a", "", "c"} {
					c.Upload(fmt.Sprintf("gs://chute-inbox/%d.bam", i), content)
					table += fmt.Sprintf("%s\tgs://chute-inbox/%d.bam\tgs://chute-results/{{job.id}}/%[2]d/*.bai\n",
						strings.Repeat("x", padding), i)
				}
				// The wildcard implies copy.
				id := c.Run(
					submitTasks(t, script(`if [ -s "$IN" ]; then cp "$IN" "${OUT%/*}/$CHUTE_TASK_INDEX.bai"; fi`), table)...)
				record := c.AwaitEnd(id, api.Failed, api.ReasonOutputMissing)
				harness.Contains(t, record.Message, "1 of 3 tasks failed; task-1: output OUT: ")
				expect.Equal(t, "unfinished", record.Unfinished, "1")
				expect.Equal(t, "outputs", names(t, c, dev.Results, id), []string{id + "/0/0.bai", id + "/2/2.bai"})
				expect.Equal(t, "uploaded tables", len(names(t, c, dev.Work, "tables/")), min(padding-1, 1))

				c.Upload("gs://chute-inbox/1.bam", "b")
				again := c.Run("retry", id)
				succeed(c, again)
				expect.Equal(t, "the retry's outputs", names(t, c, dev.Results, again), []string{again + "/1/1.bai"})
			})
		})
	}
}

func rows(count int) string {
	var table strings.Builder
	table.WriteString("--input IN\t--output OUT\n")
	for i := range count {
		fmt.Fprintf(&table, "gs://chute-inbox/%d.bam\tgs://chute-results/%[1]d.bai\n", i)
	}
	return table.String()
}

// absentJob keeps a job from starting.
const absentJob = "after: [absent-0123456789abcdef]\n"

func TestTheLargestTableMakesASmallRecord(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	record, err := c.Get(t.Context(), c.Run(submitTasks(t, copying("true")+absentJob, rows(100_000))...))
	expect.NoError(t, err)
	expect.Equal(t, "tasks", record.Tasks.Count, 100_000)
	if size := len(job.Encode(record)); size > 4<<10 {
		t.Errorf("the record has %d bytes", size)
	}
	last := `{"inputs":{"IN":{"uri":"gs://chute-inbox/99999.bam"}},"outputs":{"OUT":{"uri":"gs://chute-results/99999.bai"}}}`
	if !strings.HasSuffix(c.Read(record.Spec.Array.Table.URI.String()), last+"\n") {
		t.Errorf("the agent's table does not end in %s", last)
	}
}

func TestAPlanHasNoRowsWithCopyAndAWarningWithout(t *testing.T) {
	t.Parallel()
	plan := func(request string, count int) harness.Output {
		args := submitTasks(t, request, rows(count))
		args[0] = "plan"
		out := harness.Command(t, nil, args...)
		expect.Equal(t, "the exit code beside "+out.Stderr, out.Code, 0)
		return out
	}
	for _, count := range []int{10, 5000} {
		out := plan(copying("true"), count)
		harness.Contains(t, out.Stdout, "CHUTE_MANIFEST: gs://chute-work/manifests/")
		if strings.Contains(out.Stdout, ".bam") || strings.Contains(out.Stdout, "/bin/sh") || out.Stderr != "" {
			t.Errorf("the plan has a row, a shell or a warning:\n%s%s", out.Stdout, out.Stderr)
		}
	}
	harness.Contains(t, plan(script("true"), 1000).Stderr, "each of the 1000 tasks carries the values of all")
}

func TestATableIsCheckedAsARequestIs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `policy: {buckets: ["chute-*"]}`)
	reject := func(table string, reason api.Reason, want string) {
		t.Helper()
		id := c.Submit(copying("true") + "array: {count: 1, table: " + table + "}")
		harness.Contains(t, c.AwaitEnd(id, api.Rejected, reason).Message, want)
	}
	upload := func(bucket, content string) string {
		digest := job.SHA256([]byte(content))
		uri := "gs://" + bucket + "/tables/" + digest
		c.Upload(uri, content)
		return uri + "#sha256=" + digest
	}
	zeros := "#sha256=" + strings.Repeat("0", 64)
	reject(upload(dev.Work, `{"inputs": {"A": "gs://private/a"}}`), api.ReasonDenied, "does not allow the bucket `private`")
	reject(upload(dev.Work, `{"env": {"CHUTE_JOB_ID": "x"}}`), api.ReasonInvalid, "is reserved")
	reject(upload(dev.Work, `{"image": "x"}`), api.ReasonInvalid, "line 1 is not a task")
	reject(upload(dev.Work, "{}\n{}\n"), api.ReasonInvalid, "must have 1 line, one for each task")
	reject(upload(dev.Results, "{}"), api.ReasonInvalid, "must be in the work bucket")
	reject("gs://chute-work/tables/absent"+zeros, api.ReasonInvalid, "does not exist")
	c.Upload("gs://chute-work/tables/other", "{}")
	reject("gs://chute-work/tables/other"+zeros, api.ReasonInvalid, "does not have that digest")
}
