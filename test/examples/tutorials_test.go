package examples_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestTheTutorialOfSmallFiles(t *testing.T) {
	t.Parallel()
	home, _ := follow(t, "docs/tutorial-files.md")

	packs := map[string]bool{}
	for _, record := range harness.Connect(t, home+"/small-files/.chute").AwaitJobs(store.Filter{}, 200) {
		packs[record.Attempts[0].BackendName] = true
	}
	// A slow machine uploads fewer notes within a pack's wait.
	if len(packs) > 50 {
		t.Errorf("200 jobs took %d machines", len(packs))
	}
}

func TestTheTutorialOfASequencingRun(t *testing.T) {
	t.Parallel()
	home, _ := follow(t, "docs/tutorial-sequencing.md")

	c := harness.Connect(t, home+"/sequencing/.chute")
	resumed := c.AwaitJobs(store.Filter{}, 2)[0]
	var ran []string
	for _, record := range c.AwaitJobs(store.Filter{Pipeline: resumed.ID}, 3) {
		ran = append(ran, job.StepTitle(record.Step, record.Item))
	}
	slices.Sort(ran)
	expect.Equal(t, "the resume's jobs", ran, []string{"align of 008", "qc of 008", "summary"})
}

func TestTheTutorialOfASweep(t *testing.T) {
	t.Parallel()
	needPython(t)
	_, outputs := follow(t, "docs/tutorial-sweep.md")
	expectResumed(t, outputs[1], outputs[2])
}

func TestPagesQuoteTheExamplesAsTheyAre(t *testing.T) {
	files := readAll(t)
	for page, example := range map[string]string{
		"README.md":              "examples/packed/chute.yaml",
		"docs/tutorial-files.md": "examples/packed/chute.yaml",
		"docs/tutorial-sweep.md": "examples/sweep/trainer/sweep.py",
	} {
		if quoted := fencesOf(files[page], "yaml config", "python")[0].text; !strings.Contains(files[example], quoted) {
			t.Errorf("%s quotes what %s does not say:\n%s", page, example, quoted)
		}
	}
}
