package examples_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var fenceBody = regexp.MustCompile("(?ms)^```(?:sh|text)\n(.*?)^```$")

// The commands and the summary are those of the example's README.
func TestACorruptSampleGivesNoSummaryAndAResumeRunsThreeJobs(t *testing.T) {
	t.Parallel()
	fences := fenceBody.FindAllStringSubmatch(readAll(t)["examples/sequencing/README.md"], -1)
	expect.Equal(t, "samples in the README", len(fences), 3)
	upload, resume, summary := fences[0][1], fences[1][1], fences[2][1]

	dir := t.TempDir()
	expect.NoError(t, os.CopyFS(dir, os.DirFS(root+"/examples/sequencing")))
	envFile := startDev(t, "--config", dir+"/chute.yaml")
	c := harness.Connect(t, filepath.Dir(envFile))
	summaryFile := filepath.Join(c.Dir, "buckets/chute-results/run7/summary.csv")

	out, err := typed(t, envFile, dir, upload).CombinedOutput()
	if _, hasFailed := errors.AsType[*exec.ExitError](err); !hasFailed {
		t.Fatalf("the upload of a corrupt run gave %v, want an exit code:\n%s", err, out)
	}
	harness.Contains(t, string(out), "qc of 008")
	first := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Failed, api.ReasonStepFailed)
	expect.Equal(t, "message", first.Message, "3 of 7 jobs did not succeed; qc of 008: failed with exit code 1")
	if _, err := os.Stat(summaryFile); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a failed run has a summary (%v)", err)
	}

	expectOutput(t, typed(t, envFile, dir, resume), "Succeeded")
	resumed := c.Await(first.ID, func(r job.Record) bool { return r.RetriedAs != "" }).RetriedAs
	c.AwaitEnd(resumed, api.Succeeded, api.ReasonCompleted)
	var ran []string
	for _, record := range c.AwaitJobs(store.Filter{Pipeline: resumed}, 3) {
		ran = append(ran, job.StepTitle(record.Step, record.Item))
	}
	slices.Sort(ran)
	expect.Equal(t, "the resume's jobs", ran, []string{"align of 008", "qc of 008", "summary"})
	written, err := os.ReadFile(summaryFile)
	expect.NoError(t, err)
	expect.Equal(t, "summary", string(written), summary)
}
