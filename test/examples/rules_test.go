package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var exampleRow = regexp.MustCompile(`(?m)^\| \[.*\]\(\.\./examples/([a-z-]+)/.*\| ` + "`(.*)`" + ` \|$`)

// The commands are those that docs/rules.md tells people to type.
func TestRuleExamples(t *testing.T) {
	commands := map[string]string{}
	for _, row := range exampleRow.FindAllStringSubmatch(readAll(t)["docs/rules.md"], -1) {
		commands[row[1]] = row[2]
	}
	for name, want := range map[string]struct {
		jobs           int
		output, result string
	}{
		"per-file":     {2, "gs://chute-results/summaries/pier/tuesday.txt", "pier: 3 readings, mean 8.0"},
		"packed":       {3, "gs://chute-results/counts/tuesday.txt", "8"},
		"paired-reads": {1, "gs://chute-results/qc/run7/s42.json", `{"pairs": 2, "gcPercent": 45}`},
		"chain":        {2, "gs://chute-results/rankings/shop.txt", "/pay 2\n/search 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			expect.NoError(t, os.CopyFS(dir, os.DirFS(root+"/examples/"+name)))
			envFile := startDev(t, "--config", dir+"/chute.yaml")
			expectOutput(t, typed(t, envFile, dir, commands[name]), "Succeeded")

			c := harness.Connect(t, filepath.Dir(envFile))
			for _, record := range c.AwaitJobs(store.Filter{}, want.jobs) {
				c.AwaitEnd(record.ID, api.Succeeded, api.ReasonCompleted)
			}
			if got := strings.TrimSpace(c.Read(want.output)); got != want.result {
				t.Errorf("%s holds %q, want %q", want.output, got, want.result)
			}
		})
	}
}
