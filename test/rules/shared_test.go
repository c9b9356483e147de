package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const sharedFiles = `
rules:
  - name: qc
    files:
      R1: "runs/{run:*}/{sample:*}_R1.fq"
      R2: "runs/{run:*}/{sample:*}_R2.fq"
      SHEET: "runs/{run:*}/SampleSheet.csv"
      DONE: "runs/{run:*}/CopyComplete.txt"
    job:
      image: alpine
      outputs: {OUT: "gs://chute-results/{{match.run}}/{{object.base}}"}
      script: cat "$SHEET" "$R1" "$R2" > "$OUT"
`

func TestEachSetStartsOneJobWheneverItsRunsMarkerLands(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, sharedFiles)
	const marker, sheet = "CopyComplete.txt", "SampleSheet.csv"
	upload := func(run, name string) {
		content := run + name
		if name == marker {
			content = ""
		}
		c.Upload(inbox+"runs/"+run+"/"+name, content)
	}
	orders := map[string][]string{
		"first":  {marker, sheet, "a_R1.fq", "a_R2.fq", "b_R2.fq", "b_R1.fq"},
		"middle": {sheet, "a_R1.fq", "a_R2.fq", "b_R1.fq", marker, "b_R2.fq"},
		"last":   {"a_R1.fq", "a_R2.fq", "b_R1.fq", "b_R2.fq", sheet, marker},
	}
	for step, jobs := range []int{0, 0, 0, 1, 2, 6} {
		for run, order := range orders {
			upload(run, order[step])
		}
		expectCount(t, settled(t, c), jobs)
	}
	var together sync.WaitGroup
	for _, name := range orders["last"] {
		together.Go(func() { upload("together", name) })
	}
	together.Wait()

	records := settled(t, c)
	expectCount(t, records, 8)
	for _, record := range records {
		c.AwaitEnd(record.ID, api.Succeeded, api.ReasonCompleted)
	}
	for _, run := range []string{"first", "middle", "last", "together"} {
		for _, sample := range []string{"a", "b"} {
			want := run + sheet + run + sample + "_R1.fq" + run + sample + "_R2.fq"
			expect.Equal(t, "what the job read", c.Read(fmt.Sprintf("gs://chute-results/%s/%s_R1.fq", run, sample)), want)
		}
	}
}

func TestCommandsKnowTheSetsOfASharedFile(t *testing.T) {
	t.Parallel()
	const run = inbox + "runs/7/"
	c := withObjects(t, sharedFiles, "runs/7/a_R1.fq", "runs/7/a_R2.fq", "runs/7/b_R1.fq", "runs/7/b_R2.fq",
		"runs/7/c_R1.fq", "runs/7/SampleSheet.csv", "runs/7/CopyComplete.txt")

	backfill := c.Try(0, "backfill", run)
	harness.Contains(t, backfill.Stderr, "7 objects started 2 jobs")
	ids := strings.Fields(backfill.Stdout)
	harness.Contains(t, c.Run("plan", run+"CopyComplete.txt"), "# qc matches", ids[0],
		"# qc also starts "+ids[1]+", for "+run+"b_R1.fq", "the set waits for "+run+"c_R2.fq")
	for _, id := range ids {
		c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	}

	sheet := filepath.Join(t.TempDir(), "SampleSheet.csv")
	expect.NoError(t, os.WriteFile(sheet, []byte("corrected"), 0o600))
	expect.Equal(t, "jobs of a new sheet", len(strings.Fields(c.Run("drop", sheet, run, "--wait"))), 2)
	expectCount(t, settled(t, c), 4)
	harness.Contains(t, c.Read("gs://chute-results/7/b_R1.fq"), "corrected")

	retry := c.AwaitEnd(c.Run("retry", "--current-rule", ids[0]), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "payload of the retry", retry.Source.Object.String(), run+"a_R1.fq")
	expectCount(t, settled(t, c), 5)
}
