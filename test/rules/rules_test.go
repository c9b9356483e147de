// Package rules tests bucket rules and the policy on whole local installations.
package rules

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

const inbox = "gs://chute-inbox/"

const pairs = `
rules:
  - name: pairs
    files: {R1: "runs/{sample:*}_R1.fq", R2: "runs/{sample:*}_R2.fq"}
    job:
      image: alpine
      outputs: {OUT: "gs://chute-results/{{match.sample}}.txt"}
      script: cat "$R1" "$R2" > "$OUT"
`

// settled returns all jobs once every upload so far has been handled.
func settled(t *testing.T, c *harness.Chute) []job.Record {
	t.Helper()
	c.AwaitQuiet(gcp.Uploads)
	records, err := c.List(t.Context(), store.Filter{}, 0)
	expect.NoError(t, err)
	return records
}

func expectCount(t *testing.T, records []job.Record, want int) {
	t.Helper()
	if len(records) != want {
		t.Fatalf("there are %d jobs, want %d", len(records), want)
	}
}

func TestASetStartsOneJobHoweverItsFilesLand(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, pairs)
	upload := func(sample, read string) { c.Upload(inbox+"runs/"+sample+"_"+read+".fq", sample+read) }
	upload("forward", "R1")
	upload("backward", "R2")
	expectCount(t, settled(t, c), 0)
	upload("forward", "R2")
	upload("backward", "R1")
	samples := []string{"forward", "backward"}
	var together sync.WaitGroup
	for i := range 10 {
		sample := fmt.Sprint("together", i)
		samples = append(samples, sample)
		together.Go(func() { upload(sample, "R1") })
		together.Go(func() { upload(sample, "R2") })
	}
	together.Wait()
	records := settled(t, c)
	expectCount(t, records, len(samples))
	for _, record := range records {
		c.AwaitEnd(record.ID, api.Succeeded, api.ReasonCompleted)
	}
	for _, sample := range samples {
		if got, want := c.Read("gs://chute-results/"+sample+".txt"), sample+"R1"+sample+"R2"; got != want {
			t.Errorf("the job read %q, want %q", got, want)
		}
	}
}

func TestAMarkerStartsOneJobOverItsFolder(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
rules:
  - name: exports
    files: {DONE: "exports/{day:*}/_SUCCESS", PARTS: "exports/{day:*}/"}
    job:
      image: alpine
      outputs: {OUT: "gs://chute-results/{{match.day}}.csv"}
      script: cat "$PARTS"/part-* > "$OUT"
`)
	c.Upload(inbox+"exports/monday/part-0", "a")
	c.Upload(inbox+"exports/monday/part-1", "b")
	expectCount(t, settled(t, c), 0)
	c.Upload(inbox+"exports/monday/_SUCCESS", "")
	records := settled(t, c)
	expectCount(t, records, 1)
	c.AwaitEnd(records[0].ID, api.Succeeded, api.ReasonCompleted)
	if got := c.Read("gs://chute-results/monday.csv"); got != "ab" {
		t.Errorf("the job read %q", got)
	}
}

func TestAJobNeverReadsOtherBytesThanThoseThatStartedIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
queues: {single: {limits: {jobs: 1}}}
rules:
  - name: copy
    match: "*.txt"
    job: {image: alpine, queue: single, outputs: {OUT: "gs://chute-results/{{object.generation}}"}, script: 'cp "$CHUTE_PAYLOAD" "$OUT"'}
`)
	blocker := c.Submit("{image: alpine, queue: single, script: sleep 3000}")
	c.AwaitState(blocker, api.Running, api.ReasonStarted)
	replaced, deleted := c.Upload(inbox+"a.txt", "old"), c.Upload(inbox+"b.txt", "brief")
	current := c.Upload(inbox+"a.txt", "new")
	ids := map[int64]string{}
	for _, record := range c.AwaitJobs(store.Filter{Rule: "copy"}, 3) {
		ids[record.Source.Generation] = record.ID
	}
	expect.NoError(t, c.Cloud.Storage.Bucket("chute-inbox").Object("b.txt").Delete(t.Context()))
	c.Run("cancel", blocker)

	harness.Contains(t, c.AwaitEnd(ids[replaced], api.Failed, api.ReasonInputMissing).Message, "a.txt", "replaced")
	harness.Contains(t, c.AwaitEnd(ids[deleted], api.Failed, api.ReasonInputMissing).Message, "b.txt")
	c.AwaitEnd(ids[current], api.Succeeded, api.ReasonCompleted)
	if got := c.Read(fmt.Sprint("gs://chute-results/", current)); got != "new" {
		t.Errorf("the job read %q", got)
	}
}

func TestPlanSaysWhatEachRuleMakesOfAnObject(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, pairs+`
  - {name: reads, match: "**/*.fq", job: {image: alpine, script: "true", env: {NAME: "{{object.base}}"}}}
  - {name: large, match: "**", minSize: 1Gi, job: {image: alpine}}
  - {name: photos, match: "*.jpg", job: {image: alpine}}
`)
	c.AwaitConfig()
	c.Upload(inbox+"runs/s_R1.fq", "ACGT")
	records := settled(t, c)
	expectCount(t, records, 1)
	harness.Contains(t, c.Run("plan", inbox+"runs/s_R1.fq"),
		"# pairs does not match: the set waits for "+inbox+"runs/s_R2.fq", "# reads matches", records[0].ID, "NAME: s_R1.fq",
		"# large does not match: it has 4", "# photos does not match: the name does not match *.jpg")
}

func TestListAndCancelSelectJobs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
queues: {slow: {limits: {jobs: 1}}}
rules:
  - {name: hold, match: "{team:*}/*", job: {image: alpine, queue: slow, script: sleep 3000, labels: {team: "{{match.team}}"}}}
`)
	other := c.Submit("{image: alpine, script: sleep 3000, labels: {team: red}}")
	c.Upload(inbox+"red/first", "x")
	first := c.AwaitState(c.AwaitJobs(store.Filter{Rule: "hold"}, 1)[0].ID, api.Running, api.ReasonStarted).ID
	c.Upload(inbox+"red/second", "x")
	c.Upload(inbox+"blue/third", "x")
	c.AwaitJobs(store.Filter{Rule: "hold"}, 3)
	third := c.AwaitJobs(store.Filter{Labels: map[string]string{"team": "blue"}}, 1)[0].ID
	c.AwaitState(other, api.Running, api.ReasonStarted)

	list := func(flags ...string) (ids []string) {
		for _, record := range harness.Decode[[]job.Record](t, c.Run(append([]string{"list", "-o", "json"}, flags...)...)) {
			ids = append(ids, record.ID)
		}
		return ids
	}
	for flags, want := range map[string]int{"--rule hold": 3, "--queue slow": 3, "-l team=red": 3, "--state queued": 2, "--rule hold -l team=red --state running": 1} {
		if got := list(strings.Fields(flags)...); len(got) != want {
			t.Errorf("chute list %s: %v, want %d jobs", flags, got, want)
		}
	}
	c.Run("cancel", "--rule", "hold", "--queue", "slow", "--state", "queued", "-l", "team=blue")
	c.AwaitEnd(third, api.Cancelled, api.ReasonCancelled)
	if left := list("--state", "queued,running"); len(left) != 3 || !slices.Contains(left, first) {
		t.Errorf("%v are left, want all but %s", left, third)
	}
}
