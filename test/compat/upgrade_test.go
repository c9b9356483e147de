//go:build release

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const upgradeConfig = `
targets: [{name: batch-us, batch: {region: us-central1}}]
queues: {default: {}, single: {limits: {jobs: 1}}}
`

// plainJob is a job that uses nothing new, and how it stands while the gate is shut.
type plainJob struct {
	name, fields, script string
	state                api.State
}

func (j plainJob) id() string { return api.JobID(j.name, "k") }

const awaitGate = `until [ -e "$FOLDER/gate" ]; do sleep 0.2; done`

var plainJobs = []plainJob{
	{"ended", "", "echo hello", api.Succeeded},
	{"running", "queue: single", awaitGate, api.Running},
	{"in-line", "queue: single", "true", api.Queued},
	{"dependent", "after: [" + api.JobID("running", "k") + "]", "true", api.Queued},
	{"array", "array: {count: 4, parallelism: 2}", `[ "$CHUTE_TASK_INDEX" = 0 ] || ` + awaitGate, api.Running},
	{"retrying", "retry: {failures: 5}", `[ -e "$FOLDER/gate" ] || exit 3`, api.Restarting},
}

// workload is the folder where the jobs find their gate, and where each task that succeeds writes a line.
type workload string

// start submits the jobs through one release, and returns once it shows each as it should stand.
func (w workload) start(t *testing.T, chute func(args ...string) string) {
	t.Helper()
	const request = "name: %s\nkey: k\nimage: alpine\n%s\nenv: {FOLDER: %q}\nscript: |\n  %s\n" +
		`  echo "%[1]s$CHUTE_TASK_INDEX" >> "$FOLDER/done"`
	for _, j := range plainJobs {
		chute("submit", harness.WriteFile(t, "a.job.yaml", fmt.Sprintf(request, j.name, j.fields, w, j.script)))
		harness.Eventually(t, func() error {
			got := harness.Decode[api.Job](t, chute("get", j.id(), "-o", "json"))
			if got.State != j.state || j.name == "array" && got.Tasks.Succeeded == 0 {
				return fmt.Errorf("%s is %s: %s", j.name, got.State, got.Message)
			}
			return nil
		})
	}
}

func (w workload) openGate(t *testing.T) {
	t.Helper()
	expect.NoError(t, os.WriteFile(filepath.Join(string(w), "gate"), nil, 0o600))
}

// expectDone checks that every task has succeeded once, and that every job has one event.
func (w workload) expectDone(t *testing.T, c *harness.Chute) {
	t.Helper()
	for _, j := range plainJobs {
		c.AwaitEnd(j.id(), api.Succeeded, api.ReasonCompleted)
		expectOneEvent(t, c, j.id())
	}
	done := slices.Sorted(strings.FieldsSeq(read(t, string(w), "done")))
	expect.Equal(t, "tasks", strings.Join(done, " "), "array0 array1 array2 array3 dependent0 ended0 in-line0 retrying0 running0")
}

func TestTheFirstReleasesJobsInFlightFinishUnderTodaysCode(t *testing.T) {
	old, work := newRelease(t, upgradeConfig), workload(t.TempDir())
	stop := old.startDev()
	work.start(t, old.run)
	stop()

	c := harness.Start(t, upgradeConfig, func(opts *dev.Options) { opts.Dir = old.dataDir() })
	c.AwaitState(api.JobID("in-line", "k"), api.Queued, api.ReasonInLine)
	work.openGate(t)
	work.expectDone(t, c)
	harness.Contains(t, c.Run("logs", api.JobID("ended", "k")), "hello")
}

func TestTheFirstReleaseReadsAndFinishesTodaysPlainJobs(t *testing.T) {
	old, work := newRelease(t, upgradeConfig), workload(t.TempDir())
	inOldFolder := func(opts *dev.Options) { opts.Dir = old.dataDir() }
	c := harness.Start(t, upgradeConfig, inOldFolder)
	work.start(t, c.Run)
	ended := c.AwaitEnd(api.JobID("ended", "k"), api.Succeeded, api.ReasonCompleted)
	expect.NoError(t, c.Local.Close())

	stop := old.startDev()
	expectWhole(t, old.run("get", ended.ID, "-o", "json"), ended.Job)
	harness.Contains(t, old.run("logs", ended.ID), "hello")
	wait := []string{"wait", "--timeout", "4m"}
	for _, j := range plainJobs {
		harness.Contains(t, old.run("list"), j.id())
		wait = append(wait, j.id())
	}
	work.openGate(t)
	old.run(wait...)
	stop()

	work.expectDone(t, harness.Start(t, upgradeConfig, inOldFolder))
}
