package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const inbox = "gs://chute-inbox/"

// eventTypes returns the last word of the type of each distinct event about a job, in order.
func eventTypes(c *harness.Chute, id string) (types []string) {
	sameID := func(a, b api.Event) bool { return a.ID == b.ID }
	for _, event := range slices.CompactFunc(c.Journal()[id], sameID) {
		types = append(types, strings.TrimPrefix(event.Type, "chute.job.v1."))
	}
	return types
}

func expectJobs(t *testing.T, c *harness.Chute, want int) {
	t.Helper()
	c.AwaitQuiet(gcp.Requests)
	c.AwaitQuiet(gcp.Uploads)
	expect.Equal(t, "jobs", len(c.AwaitJobs(store.Filter{}, 0)), want)
}

func TestSubmitReportsTheCorrectedRequestAndNeverTheOldRejection(t *testing.T) {
	t.Parallel()
	c, id := harness.Start(t, "queues: {lab: {}}"), api.JobID("", "k")
	request := script("true") + "key: k\nqueue: lab\n"
	first := harness.WriteFile(t, "a.yaml", request+"timout: 1h")
	harness.Contains(t, c.Try(1, "submit", first).Stderr, id+" was rejected (Invalid)", "timout")
	harness.Contains(t, c.Run("list", "--queue", "lab"), id)
	second := harness.WriteFile(t, "a.yaml", request+"timeout: soon")
	harness.Contains(t, c.Try(1, "submit", second).Stderr, "(Invalid)", "soon")
	harness.Contains(t, c.Run("cancel", id), "had already ended")

	corrected := harness.WriteFile(t, "a.yaml", request+"timeout: 1h")
	out := c.Try(0, "submit", corrected, "--wait")
	if out.Stdout != id+"\n" || strings.Contains(out.Stderr, "nothing ran") {
		t.Errorf("the corrected request gave:\n%s%s", out.Stdout, out.Stderr)
	}
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "events", eventTypes(c, id), []string{"rejected", "succeeded"})

	harness.Contains(t, c.Try(1, "submit", first).Stderr, "already has this name and key")
	harness.Contains(t, c.Try(0, "submit", corrected).Stderr, "nothing ran", "Succeeded")
	expectJobs(t, c, 2)
}

func TestEveryWayInRunsARejectedRequestAfterItsLimitIsRaised(t *testing.T) {
	t.Parallel()
	const large = "{queue: lab, image: alpine, script: 'true', resources: {cpu: 8}%s}"
	config := func(cpus int) string {
		const format = "queues: {lab: {limits: {cpu: %d}}}\nrules: [{name: r, match: '*.txt', job: %s}]"
		return fmt.Sprintf(format, cpus, fmt.Sprintf(large, ""))
	}
	file := func(name, more string) string { return harness.WriteFile(t, name, fmt.Sprintf(large, more)) }
	submitted, dropped := file("a.yaml", ", key: submitted"), file("a.job.yaml", ", key: dropped")
	c := harness.Start(t, config(4))
	c.AwaitConfig()
	c.Try(1, "submit", submitted)
	harness.Contains(t, c.Try(1, "drop", dropped, inbox, "--wait").Stderr, "too large")
	keyless := c.Try(0, "drop", file("b.job.yaml", ""), inbox)
	harness.Contains(t, keyless.Stderr, "will be rejected", "too large")
	retried := c.Run("drop", harness.WriteFile(t, "retried.txt", "x"), inbox)
	backfilled := c.Run("drop", harness.WriteFile(t, "backfilled.txt", "x"), inbox)
	expectJobs(t, c, 5)

	c = c.Restart(config(6))
	for _, command := range [][]string{{"submit", submitted}, {"retry", retried}, {"backfill", inbox}} {
		harness.Contains(t, c.Try(1, command...).Stderr, "too large", " 6")
	}

	c = c.Restart(config(64))
	expect.Equal(t, "submit", c.Run("submit", submitted, "--wait"), api.JobID("", "submitted"))
	expect.Equal(t, "drop", c.Run("drop", dropped, inbox, "--wait"), api.JobID("", "dropped"))
	keylessID := strings.TrimSpace(keyless.Stdout)
	expect.Equal(t, "retry of a job file", c.Run("retry", keylessID, "--wait"), keylessID)
	expect.Equal(t, "retry of a rule's job", c.Run("retry", retried, "--wait"), retried)
	expect.Equal(t, "backfill", c.Run("backfill", inbox), backfilled)
	c.Run("wait", "--queue", "lab")
	expectJobs(t, c, 5)
}

func TestDropMakesTheChecksOfSubmit(t *testing.T) {
	t.Parallel()
	c, id := harness.Start(t, ""), api.JobID("", "k")
	drop := func(code int, line string) harness.Output {
		return c.Try(code, "drop", harness.WriteFile(t, "a.job.yaml", script(line)+"key: k"), inbox, "--wait")
	}
	if out := drop(0, "true"); out.Stdout != id+"\n" || strings.Contains(out.Stderr, "nothing ran") {
		t.Errorf("the first drop gave:\n%s%s", out.Stdout, out.Stderr)
	}
	harness.Contains(t, drop(0, "true").Stderr, "nothing ran")
	for range 2 {
		edited := drop(1, "echo edited")
		harness.Contains(t, edited.Stderr, "KeyConflict", "use a new key")
		c.AwaitEnd(strings.TrimSpace(edited.Stdout), api.Rejected, api.ReasonKeyConflict)
	}
}

func TestARedeliveredNoticeOfAReplacedJobFileRejectsNothing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	generation := c.Upload(inbox+"a.job.yaml", script("true")+"name: first")
	expectJobs(t, c, 1)
	c.Upload(inbox+"a.job.yaml", script("true")+"name: second")
	notice := fmt.Sprintf(`{"bucket": "chute-inbox", "name": "a.job.yaml", "generation": %d}`, generation)
	status := call(c, "OnUpload", "google.cloud.storage.object.v1.finalized", notice)
	expect.Equal(t, "status", status, http.StatusNoContent)
	expectJobs(t, c, 2)
}

func TestDropSaysThatItFollowsOnlyTheFirstStage(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
rules:
  - {name: file, match: "a/*", job: {image: alpine, script: 'echo >"$O"', outputs: {O: "gs://chute-inbox/c/a.csv"}}}
  - {name: folder, match: "b/*", job: {image: alpine, script: "true", outputs: {O: "gs://chute-inbox/c/"}}}
  - {name: next, match: "c/*.csv", job: {image: alpine, script: "true", outputs: {O: "gs://chute-inbox/d/"}}}
`)
	c.AwaitConfig()
	data := harness.WriteFile(t, "x.csv", "x")
	for folder, feeds := range map[string]bool{"a/": true, "b/": true, "c/": false} {
		said := c.Try(0, "drop", data, inbox+folder, "--wait").Stderr
		if strings.Contains(said, "only the first stage") != feeds || strings.Contains(said, "the rule next") != feeds {
			t.Errorf("a drop into %s said:\n%s", folder, said)
		}
	}
}
