package console

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func start(t *testing.T, config string) (*harness.Chute, tab) {
	t.Parallel()
	c := harness.Start(t, config)
	return c, openTab(t, c.Local.URL)
}

// script is a request with some fields, which runs one line of shell.
func script(fields, line string) string {
	return "image: alpine\n" + strings.ReplaceAll(fields, "; ", "\n") + "\nscript: |\n  " + line + "\n"
}

// gate returns a shell command that waits until the test calls open.
func gate(t *testing.T) (command string, open func()) {
	file := filepath.Join(t.TempDir(), "open")
	open = func() { expect.NoError(t, os.WriteFile(file, nil, 0o600)) }
	return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.1; done", file), open
}

func TestTheListIsLiveAndKeepsTheFocus(t *testing.T) {
	c, b := start(t, "")
	b.visit("/")
	b.await("#jobs", "No jobs yet", "chute run")
	wait, open := gate(t)
	first := c.Submit(script("name: first", wait))
	b.await("#row-"+first, "Running")
	b.do(chromedp.KeyEvent("j"))

	second := c.Submit(script("name: second", "echo no such sample; exit 3"))
	open()
	b.await("#row-"+first, "Succeeded")
	b.await("#arrivals", "1 new job.")
	b.await("#activity", "2 jobs", "1 succeeded", "1 failed", "under $0.01")
	b.lists(first)
	if focused := b.text(":focus"); focused != first {
		t.Errorf("the focus is on %q, want it still on %s", focused, first)
	}
	b.follow("#arrivals a")
	b.await("#row-"+second, "Failed", "exit code 3", "no such sample")
	b.load(chromedp.KeyEvent("jjk" + kb.Enter))
	b.await("h1", second)
}

func TestFilters(t *testing.T) {
	c, b := start(t, `
queues: {held: {}}
rules: [{name: notes, match: "*.txt", job: {image: alpine, command: ["true"]}}]`)
	c.Upload("gs://chute-inbox/a.txt", "text")
	uploaded := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Succeeded, api.ReasonCompleted).ID
	broken := c.AwaitEnd(c.Submit(script("name: align; labels: {team: a&b=c}", "exit 1")), api.Failed, api.ReasonExitCode).ID
	rejected := c.Submit("name: align\ntimout: 1h")
	held := c.Submit(script("queue: held; labels: {team: a&b=c}; after: ["+api.JobID("absent", "k")+"]", "true"))

	b.visit("/")
	b.lists(held, rejected, broken, uploaded)
	b.follow(`.tabs a[href*=failed]`)
	b.lists(rejected, broken)
	b.load(chromedp.SendKeys(chromedp.CSS("#label"), "team=a&b=c"+kb.Enter))
	b.lists(broken)
	b.follow(`.tabs a`)
	b.lists(held, broken)
	b.do(chromedp.SetValue(chromedp.CSS("[name=queue]"), "held"))
	b.follow("#filters > button")
	b.lists(held)
	b.do(chromedp.SetValue(chromedp.CSS("[name=rule]"), "notes"))
	b.follow("#filters > button")
	b.await("#jobs", "No job matches")
	b.visit("/?rule=notes&label=team%3Dx")
	b.follow("#filters .chip")
	b.lists(uploaded)

	// Unlike a keyboard, the driver types the slash even though the page has taken it.
	b.load(chromedp.KeyEvent("/" + kb.Backspace + "Align" + kb.Enter))
	b.await("#jobs", "No job matches") // The list's own field keeps its filters.
	b.visit("/?search=other")
	expect.Equal(t, "search fields", len(b.texts("[type=search]")), 1)
	b.load(chromedp.KeyEvent("/" + kb.Backspace + "Align" + kb.Enter))
	b.lists(rejected, broken)
	b.follow("a.job")
	b.load(chromedp.KeyEvent("/" + kb.Backspace + "notes" + kb.Enter))
	b.await("#facts", "gs://chute-inbox/a.txt", "by the rule notes")
}

func TestAFailedJobSaysWhyAndRunsAgain(t *testing.T) {
	c, b := start(t, "")
	fields := "name: align; retry: {failures: 1}"
	command := `echo "try $CHUTE_ATTEMPT"; sleep 0.3; echo "no index in try $CHUTE_ATTEMPT" >&2; exit 7`
	id := c.Submit(script(fields, command))
	record := c.AwaitEnd(id, api.Failed, api.ReasonExitCode)
	b.visit("/")
	b.follow("a.job")
	harness.Contains(t, b.text("#why"), "Failed", "exit code 7", "no index in try 2", "retry.failures")

	whole := record.FinishedAt.Sub(record.CreatedAt).Seconds()
	for i, attempt := range record.Attempts {
		drawn := evaluate[[2]float64](b, `(() => {
			const bar = document.querySelectorAll('#attempts .bar')[%d];
			const outer = bar.getBoundingClientRect(), run = bar.lastChild.getBoundingClientRect();
			return [(run.left - outer.left) / outer.width, run.width / outer.width];
		})()`, i)
		want := [2]float64{
			attempt.StartedAt.Sub(record.CreatedAt).Seconds() / whole,
			attempt.FinishedAt.Sub(attempt.StartedAt).Seconds() / whole,
		}
		if math.Abs(drawn[0]-want[0])+math.Abs(drawn[1]-want[1]) > 0.005 {
			t.Errorf("attempt %d starts and lasts %v of the timeline, want %v", attempt.Number, drawn, want)
		}
	}

	b.await("#lines .stderr", "no index in try 2")
	b.follow(`#log a[href*="attempt=1"]`)
	b.await("#lines .stderr", "no index in try 1")
	b.follow(`#log a[href$="log.txt"]`)
	b.await("body", "--- attempt 1 ---\ntry 1\n", "--- attempt 2 ---\ntry 2\n")

	b.visit("/jobs/" + id)
	b.click("#retry")
	b.follow("#confirm-retry [type=submit]")
	harness.Contains(t, b.text("#facts"), "Retry of"+id)
	if jobs := c.AwaitJobs(store.Filter{}, 2); len(jobs) != 2 || jobs[0].RetryOf != id {
		t.Errorf("after one retry the jobs are %+v", jobs)
	}
}

func runningJobIsFollowedAndCancelledByKeyboard(t *testing.T, c *harness.Chute, b tab) {
	wait, open := gate(t)
	id := c.Submit(script("name: train", "seq 100; "+wait+"; seq 101 200; echo halfway; sleep 600"))
	b.visit("/jobs/" + id)
	b.await("#lines", "100\n")
	b.do(chromedp.Focus(chromedp.CSS("#cancel")), chromedp.KeyEvent(kb.Enter))
	open()
	b.await("#lines", "halfway")
	if hidden := evaluate[float64](b, "lines.scrollHeight - lines.scrollTop - lines.clientHeight"); hidden > 1 {
		t.Errorf("the last %v pixels of the log are out of sight", hidden)
	}
	// The question has stayed open while the page changed, with the harmless answer chosen.
	if focused := b.text(":focus"); focused != "Keep it" {
		t.Fatalf("the focus is on %q", focused)
	}
	b.load(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.await("#why", "Cancelled")
	b.await("title", "Cancelled")
	b.await("#retry", "Retry")
	c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
}

func longLogShowsItsEnd(t *testing.T, c *harness.Chute, b tab) {
	id := c.AwaitEnd(c.Submit(script("", "seq 1500")), api.Succeeded, api.ReasonCompleted).ID
	b.visit("/jobs/" + id)
	b.await("#log", "1401\n", "1500\n", "The last 100 lines")
	b.follow(`#log a[href$="log.txt"]`)
	if lines := strings.Count(b.text("body"), "\n"); lines != 1501 {
		t.Errorf("the whole log has %d lines, want a heading and 1500", lines)
	}
}

func TestAWaitingJobLeadsToItsQueue(t *testing.T) {
	c, b := start(t, "queues: {small: {limits: {cpu: 8}}}")
	holder := c.AwaitState(c.Submit(script("queue: small; resources: {cpu: 6}", "sleep 600")), api.Running, api.ReasonStarted).ID
	waiter := c.Submit(script("queue: small; resources: {cpu: 4}", "true"))
	b.visit("/jobs/" + c.Submit(script("after: ["+waiter+"]", "true")))
	b.await("#why", "waiting for "+waiter+" (Queued)")
	b.follow("#why a.mono")
	b.await("#why", "needs 4 CPU", "6 of 8 in use")
	b.follow(`#why a[href^="/queues"]`)
	b.await("#queue-small", "1 waiting", "6 used")
	if share := evaluate[string](b, `document.querySelector('#queue-small rect').getAttribute('width')`); share != "75.000%" {
		t.Errorf("6 of 8 CPUs fill %s of the bar", share)
	}
	b.await("#clusters", "No target is a cluster")
	c.Run("cancel", holder)
	b.await("#queue-small", "no job waits")
}

func arrayShowsItsProgress(t *testing.T, c *harness.Chute, b tab) {
	wait, open := gate(t)
	fields := "array: {count: 5}"
	command := `echo "task says $CHUTE_TASK_INDEX"; [ "$CHUTE_TASK_INDEX" -lt 2 ] || ` + wait + `; [ "$CHUTE_TASK_INDEX" != 3 ]`
	id := c.Submit(script(fields, command))
	b.visit("/jobs/" + id)
	b.await("#progress", "2 succeeded", "3 running")
	open()
	b.await("#progress", "5 in all", "4 succeeded", "1 failed", "Failed tasks: 3")
	b.await("#lines", "task-4 task says 4")
}

func badAddressesAreExplained(t *testing.T, c *harness.Chute, b tab) {
	id := c.Submit(script("", "true"))
	for path, want := range map[string]struct {
		status int
		says   string
	}{
		"/?state=done":                     {http.StatusBadRequest, "Succeeded"},
		"/?label=team":                     {http.StatusBadRequest, "KEY=VALUE"},
		"/?after=99999999999999999.x":      {http.StatusBadRequest, "not a place"},
		"/jobs/" + id + "/log?attempt=9":   {http.StatusBadRequest, "no attempt"},
		"/jobs/" + api.JobID("none", "k"):  {http.StatusNotFound, "no such job"},
		"/jobs/a%2Fb/log.txt":              {http.StatusNotFound, "no such job"},
		"/find?id=" + "..%2F%00" + "_none": {http.StatusOK, "No such job"},
		"/jobs/" + id + "/cancel":          {http.StatusNotFound, "no page"},
	} {
		if status := b.visit(path); status != want.status {
			t.Errorf("%s has the status %d, want %d", path, status, want.status)
		}
		harness.Contains(t, b.text("body"), want.says)
	}
}
