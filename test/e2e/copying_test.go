package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const outputFolder = "outputs: {OUT: gs://chute-results/o/}\n"

func taskFileOf(tasks int, output string) string {
	var rows []string
	for i := range tasks {
		rows = append(rows, fmt.Sprintf("{outputs: {OUT: "+output+"}}", i))
	}
	return "array: {tasks: [" + strings.Join(rows, ", ") + "]}"
}

func TestStorageCallsGrowNoFasterThanAnArray(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]func(tasks int) string{
		"a file for each task": func(n int) string {
			return script(`echo x >"$OUT"`) + taskFileOf(n, "gs://chute-results/o/%d")
		},
		"a folder for each task": func(n int) string {
			return script(`echo x >"$OUT/x"`) + taskFileOf(n, "gs://chute-results/o/%d/")
		},
		"one folder for all": func(n int) string {
			return script(`echo x >"$OUT/$CHUTE_TASK_INDEX"`) + outputFolder + fmt.Sprintf("array: {count: %d}", n)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			calls := func(tasks int) int64 {
				c := harness.Start(t, "")
				c.AwaitEnd(c.Submit(request(tasks)), api.Succeeded, api.ReasonCompleted)
				return c.Local.Storage.Calls()
			}
			// Two workers can both check the outputs, so the counts vary a little.
			small, large := calls(8), calls(80)
			if t.Logf("8 tasks: %d calls; 80 tasks: %d", small, large); large > 15*small {
				t.Errorf("ten times the tasks made %d times the calls", large/small)
			}
		})
	}
}

func TestOnlyTheFilesThatTasksWriteBecomeNewGenerations(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	attrs := func(name string) *storage.ObjectAttrs {
		found, err := c.Cloud.Storage.Bucket("chute-results").Object("o/" + name).Attrs(t.Context())
		expect.NoError(t, err)
		return found
	}
	// Each script also shows that its task sees what was there.
	for _, request := range []string{
		script(`grep -q same "$OUT"; printf same >"$OUT"`) + taskFileOf(2, "gs://chute-results/o/%d"),
		script(`grep -q same "$OUT/other"; printf same >"$OUT/$CHUTE_TASK_INDEX"`) +
			outputFolder + "array: {count: 2}",
		script(`grep -q same "$OUT/other"; printf same | tee "$OUT/0" >"$OUT/1"`) + outputFolder,
	} {
		before := map[string]*storage.ObjectAttrs{}
		for _, name := range []string{"0", "1", "other"} {
			c.Upload("gs://chute-results/o/"+name, "same")
			before[name] = attrs(name)
		}
		c.AwaitEnd(c.Submit(request), api.Succeeded, api.ReasonCompleted)
		for name, old := range before {
			now := attrs(name)
			expect.Equal(t, name+" has a new generation", now.Generation != old.Generation, name != "other")
			expect.Equal(t, name+" has a new time", now.Created.After(old.Created), name != "other")
		}
	}
}

func TestAnArrayThatRunsOneTaskAtATimeSeesEarlierTasksFiles(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(script(`echo x >>"$OUT/all"`) + outputFolder + "array: {count: 3, parallelism: 1}")
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "output", c.Read("gs://chute-results/o/all"), "x\nx\nx\n")
}
