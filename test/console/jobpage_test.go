package console

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const jobPageConfig = `
queues:
  closed: {limits: {jobs: 0}}
  paused: {}
  spent: {budget: {monthlyUsd: 0.000001}}
rules: [{name: capped, match: "*.capped", maxPerHour: 0, job: {image: alpine, command: ["true"]}}]
schedules: [{name: yearly, cron: "@yearly", job: {image: alpine, command: ["true"]}}]`

func TestAJobsPage(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, jobPageConfig, func(o *dev.Options) { o.MaxTasks = 32 })
	b := openTab(t, c.Local.URL)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *harness.Chute, tab)
	}{
		{"a failed array", failedArrayLeadsToLogsOutputsAndOneRetry},
		{"escape codes", escapeCodesAreDroppedEverywhere},
		{"a live log", liveLogStaysStillWhileRead},
		{"words", wordsFitTheJob},
		{"a pack", packListsItsJobs},
		{"a pipeline", pipelineIsAGrid},
		{"outputs", outputsOpenSafely},
		{"many outputs", listingsAreBounded},
		{"a running job", runningJobIsFollowedAndCancelledByKeyboard},
		{"a long log", longLogShowsItsEnd},
		{"a running array", arrayShowsItsProgress},
		{"bad addresses", badAddressesAreExplained},
		// This comes last, since its banners stay on every page.
		{"holds", heldJobsSayWhatReleasesThem},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c.For(t), tab{t, b.ctx, b.base}) })
	}
}

// lacks checks that the page shows none of the parts.
func (b tab) lacks(selector string, parts ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if strings.Contains(text, part) {
			b.t.Errorf("want no %q in %s, which has:\n%s", part, selector, text)
		}
	}
}

func failedArrayLeadsToLogsOutputsAndOneRetry(t *testing.T, c *harness.Chute, b tab) {
	var tasks []string
	for i := range 4 {
		tasks = append(tasks, fmt.Sprintf("{outputs: {OUT: gs://chute-results/array/%d.txt}}", i))
	}
	// The log is too long to show whole, and two tasks fail, of which the record keeps the log of one.
	const command = `i=$CHUTE_TASK_INDEX; seq 250; echo "last of $i"; [ $((i % 2)) = 0 ] && echo $i > "$OUT"`
	id := c.Submit(script("array: {tasks: ["+strings.Join(tasks, ", ")+"]}", command))
	c.AwaitEnd(id, api.Failed, api.ReasonExitCode)
	for _, task := range []string{"1", "3"} {
		b.visit("/jobs/" + id)
		b.follow(`#failed-tasks a[href*="task=` + task + `"]`)
		b.await("#log", "Log of task "+task, "last of "+task)
		b.lacks("#lines", "task-0", "task-2")
	}
	b.await("#outputs", "Task 0 · OUT", "Task 3 · OUT", "Nothing is there")
	expect.Equal(t, "the files", b.texts("#outputs .file"), []string{"0.txt", "2.txt"})
	b.fits("array-failed")
	b.follow(`#log a[href*="log.txt"]`)
	b.await("body", "[task-3] 1\n", "last of 3")
	b.lacks("body", "task-1")
	b.visit("/jobs/" + id + "?task=9")
	b.await("#log", "did not run task 9")

	// The page is older than the retry, which someone else starts.
	b.await("#confirm-retry", "2 of its 4 tasks will run")
	retry, err := c.Retry(t.Context(), id)
	expect.NoError(t, err)
	c.Await(id, func(r job.Record) bool { return r.RetriedAs != "" })
	b.click("#retry")
	b.follow("#confirm-retry [type=submit]")
	b.await("h1", retry.ID)
	b.visit("/jobs/" + id)
	b.await("#why", "It was run again as "+retry.ID)
	b.lacks(".heading", "Retry")
	b.follow("#successor")
	b.await("h1", retry.ID)
}

func escapeCodesAreDroppedEverywhere(t *testing.T, c *harness.Chute, b tab) {
	const command = `for i in 1 2 3 4 5 6; do printf '%03000d\n' 0; done; ` +
		`printf '\033[38:5:9mred\033(B\033[m \033]8;;http://a.test/\033\\link\033]8;;\033\\\n10%%\r\033[K99%%\r\n'; ` +
		`printf '%03000d no index\n\033[0m\n' 0; exit 1`
	id := c.AwaitEnd(c.Submit(script("", command)), api.Failed, api.ReasonExitCode).ID
	check := func(selector string) {
		b.await(selector, "red link\n", "99%\n", "0 no index\n")
		b.lacks(selector, `\x1b`, `\r`, "10%", "a.test", "(B", "38:5")
	}
	b.visit("/jobs/" + id)
	check("#last-words")
	check("#lines")
	b.do(chromedp.EmulateViewport(phone, 720))
	const hidden = "(e => Math.max(e.scrollHeight - e.clientHeight, e.getBoundingClientRect().bottom - innerHeight))" +
		"(document.getElementById('last-words'))"
	if pixels := evaluate[float64](b, hidden); pixels > 0 {
		t.Errorf("the last %v pixels of the last words are out of sight", pixels)
	}
	b.fits("long-lines")
	b.follow(`#log a[href$="log.txt"]`)
	check("body")
}

func liveLogStaysStillWhileRead(t *testing.T, c *harness.Chute, b tab) {
	wait, open := gate(t)
	id := c.Submit(script("", "seq 100; "+wait+"; seq 101 1000"))
	b.visit("/jobs/" + id)
	b.await("#lines", "100\n")
	evaluate[bool](b, "(lines.scrollTo(0, 200), true)")
	b.await("[data-reading] #follow", "Paused")
	before := b.text("#lines")
	open()
	b.await("#why", "Succeeded")
	// Of the next two fetches, the second begins once the page has dealt with the first.
	const fetches = "performance.getEntriesByType('resource').filter((e) => e.name.endsWith('/log')).length"
	evaluate[bool](b, "(performance.clearResourceTimings(), true)")
	harness.Eventually(t, func() error {
		if n := evaluate[int](b, fetches); n < 2 {
			return fmt.Errorf("the log was fetched %d times", n)
		}
		return nil
	})
	if b.text("#lines") != before || evaluate[int](b, "lines.scrollTop") != 200 {
		t.Error("the log has moved under its reader")
	}
	b.click("#follow")
	b.await("#lines", "1000\n")
}

// storeLike stores a changed copy of a job that has ended. Nothing is due for it, so it stays as it is.
func storeLike(t *testing.T, c *harness.Chute, r job.Record, change func(*job.Record)) string {
	t.Helper()
	r.Attempts = slices.Clone(r.Attempts)
	change(&r)
	r.ID, r.Version = api.JobID("copy", job.Encode(r)), time.Time{}
	r.DueAt, r.Outbox, r.LogTailEarly = time.Time{}, job.Outbox{}, false
	expect.NoError(t, c.Store.Save(t.Context(), &r))
	return r.ID
}

func wordsFitTheJob(t *testing.T, c *harness.Chute, b tab) {
	unlisted := c.Submit(script("retry: {failures: 2, exitCodes: [9]}", "exit 1"))
	tooLarge := c.Submit(script("queue: closed", "true"))
	failed := c.AwaitEnd(unlisted, api.Failed, api.ReasonExitCode)
	b.visit("/jobs/" + unlisted)
	b.await("#advice", "retry.exitCodes does not list")
	b.await("#log", "output")
	b.lacks("main", "set retry.failures", "so far")

	restarting := storeLike(t, c, failed, func(r *job.Record) {
		r.State, r.FinishedAt, r.Deadline = api.Restarting, time.Time{}, time.Now().Add(time.Hour)
	})
	b.visit("/jobs/" + restarting)
	b.await("#why", "It runs again at")
	b.lacks("#why", "given up", "retry.")
	harness.Contains(t, c.Run("get", restarting), "It runs again at")

	b.visit("/jobs/" + storeLike(t, c, failed, func(r *job.Record) { r.Abandoned, r.Reason = true, api.ReasonLost }))
	b.await("#abandoned", failed.Current().BackendName, "may still run")

	c.AwaitState(tooLarge, api.Queued, api.ReasonInLine)
	b.visit("/jobs/" + tooLarge)
	b.await("#advice", "cannot start under the queue's present limits")
	b.lacks("#why", "by itself")
	c.Run("cancel", tooLarge)
	b.await("#why .lead", "Cancelled")
	expect.Equal(t, "the heading", strings.Fields(b.text("#why .lead")), []string{"Cancelled"})
	b.await("#log", "never ran")
	harness.Contains(t, c.Run("get", tooLarge), tooLarge+"  Cancelled\n")

	b.visit("/jobs/" + strings.TrimSpace(c.Run("schedules", "run", "yearly")))
	b.await("#facts", "the schedule yearly")
	b.await(`#facts a[href="/schedules#schedule-yearly"]`, "yearly")
}

func heldJobsSayWhatReleasesThem(t *testing.T, c *harness.Chute, b tab) {
	c.Upload("gs://chute-inbox/a.capped", "text")
	c.AwaitEnd(c.Submit(script("queue: spent", "true")), api.Succeeded, api.ReasonCompleted)
	order(t, c, job.PauseOrder{Scope: job.Scope{Queue: "paused"}, Paused: true, Reason: "a bad image"})
	paused := c.AwaitState(c.Submit(script("queue: paused", "true")), api.Queued, api.ReasonPaused)
	b.visit("/jobs/" + paused.ID)
	b.await("#why", "a bad image", "chute resume --queue paused", "See the queue")

	b.visit("/jobs/" + c.AwaitJobs(store.Filter{Rule: "capped"}, 1)[0].ID)
	b.await("#why", "hourly limit", "Waiting does not release it", "maxPerHour")

	b.visit("/queues")
	b.await("#queue-spent .budget", "New attempts are held")
	b.visit("/jobs/" + c.Submit(script("queue: spent", "true")))
	b.await("#why", "OverBudget", "when the month ends", "raises the queue's budget")
}

func packListsItsJobs(_ *testing.T, c *harness.Chute, b tab) {
	const fields = "pack: {size: 2, wait: 1h}"
	good, bad := c.Submit(script(fields, "true")), c.Submit(script(fields, "exit 1"))
	c.AwaitEnd(good, api.Succeeded, api.ReasonCompleted)
	c.AwaitEnd(bad, api.Failed, api.ReasonExitCode)
	b.visit("/jobs/" + good)
	b.follow(`#facts a[href^="/jobs/pack-"]`)
	b.await(`#members tr:has([href$="`+good+`"])`, "Succeeded")
	b.await(`#members tr:has([href$="`+bad+`"])`, "Failed")
	b.follow(`#members a[href$="` + bad + `"]`)
	b.await("#why", "exit code 1")
}

func pipelineIsAGrid(t *testing.T, c *harness.Chute, b tab) {
	var items []string
	for i := range 27 {
		items = append(items, fmt.Sprintf("s%02d", i))
	}
	mended := harness.WriteFile(t, "mended", "no")
	id := c.Submit(`image: alpine
each: {values: [` + strings.Join(items, ", ") + `]}
env: {ITEM: "{{item.value}}"}
steps:
  check: {pack: {size: 27, wait: 1s, parallel: 4}, script: '[ $ITEM != s26 ] || grep -q yes "` + mended + `"'}
  count: {needs: [check], pack: {size: 26, wait: 1s, parallel: 4}, script: "true"}
  sum: {needs: [count], once: true, script: "true"}
`)
	b.visit("/jobs/" + id)
	b.await("#why", "StepFailed")
	b.await("#items", "1 to 25 of 27", "sum Not run")
	expect.Equal(t, "the items", b.texts("#grid tbody th"), items[:25])
	b.follow("#items [rel=next]")
	b.await("#items", "26 to 27 of 27")
	expect.Equal(t, "the cells", b.texts("#grid td"), []string{"Succeeded", "Succeeded", "Failed", "Not run"})
	b.fits("pipeline-grid")
	b.load(chromedp.SendKeys(chromedp.CSS("#item"), " S07"+kb.Enter))
	b.await("#grid", "s07")
	expect.Equal(t, "the items found", b.texts("#grid tbody th"), []string{"s07"})
	b.follow(`#items a[href*="show=failed"]`)
	b.await("#grid", "s26")
	expect.Equal(t, "the failed items", b.texts("#grid tbody th"), []string{"s26"})

	b.await("#confirm-retry", "3 of its 55 jobs did not succeed")
	expect.NoError(t, os.WriteFile(mended, []byte("yes"), 0o600))
	b.click("#retry")
	b.follow("#confirm-retry [type=submit]")
	b.await("#why .lead", "Succeeded")
	b.await("#grid", "Done earlier")
	b.follow("#grid a")
	b.await("h1", api.StepJobID(id, "check", "s00"))

	b.visit("/jobs/" + id + "?show=failed")
	b.follow("#grid a.failed")
	b.await("#why", "Its pipeline was resumed as")
	b.lacks(".heading", "Retry")
}
