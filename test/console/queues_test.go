package console

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const overviewConfig = `
queues:
  gpus: {limits: {cpu: 64, accelerators: {l4: 1}}}
  long: {limits: {jobs: 0}}
  web: {budget: {monthlyUsd: 500}}
  spent: {budget: {monthlyUsd: 0.000001}}
rules:
  - {name: notes, match: "*.txt", maxPerHour: 1, job: {image: alpine, command: ["true"]}}
schedules:
  - {name: yearly, cron: "30 2 1 1 *", timeZone: Asia/Tokyo, job: {image: alpine, command: ["true"]}}
`

// order pauses or resumes a scope. Unlike the command, it does not wait for other workers, of which there are none.
func order(t *testing.T, c *harness.Chute, pause job.PauseOrder) {
	t.Helper()
	_, _, err := c.Order(t.Context(), pause)
	expect.NoError(t, err)
}

// shown returns the text that is not hidden, on one line.
func (b tab) shown(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(evaluate[string](b, "document.querySelector(%q).innerText", selector)), " ")
}

func TestQueuesHoldsAndSchedules(t *testing.T) {
	c, shared := start(t, overviewConfig)
	c.AwaitConfig()
	for _, test := range []struct {
		name string
		run  func(*testing.T, *harness.Chute, tab)
	}{
		{"a count opens its jobs in the order of the line", testTheLine},
		{"a long line has pages", testALongLine},
		{"a pause is on every page until it ends", testPauses},
		{"an hourly limit is on every page", testAnHourlyLimit},
		{"a budget says what is spent and held", testBudgets},
		{"a schedule shows its ticks in its zone", testASchedule},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c.For(t), tab{t, shared.ctx, shared.base}) })
	}
}

func testTheLine(t *testing.T, c *harness.Chute, b tab) {
	c.Run("dev", "fault", "stock-out", "--job", "holder")
	const gpu = "queue: gpus; resources: {accelerator: l4}"
	holder := c.AwaitState(c.Submit(script("name: holder; "+gpu, "true")), api.Pending, api.ReasonStockOut).ID
	inLine := func(fields string) string {
		return c.AwaitState(c.Submit(script(fields, "true")), api.Queued, api.ReasonInLine).ID
	}
	early, large := inLine(gpu), inLine("queue: gpus; resources: {cpu: 64}")
	urgent, small := inLine(gpu+"; priority: 9"), inLine("queue: gpus")
	c.AwaitState(c.Submit(script("queue: gpus; after: ["+holder+"]", "true")), api.Queued, api.ReasonDependencies)

	b.do(chromedp.EmulateViewport(phone, 720))
	b.visit("/queues")
	harness.Contains(t, b.shown("#queue-gpus"), "4 waiting", "1 of 1 taken", "1 pipelined")
	if text := b.shown("#queue-gpus"); strings.Contains(strings.ToLower(text), "used") {
		t.Errorf("on a phone, a full queue in which nothing runs yet reads %q", text)
	}
	b.follow(`#queue-gpus a[href$="/line"]`)
	b.lists(urgent, early, large, small)
	expect.Equal(t, "positions", b.texts(".position"), []string{"1", "2", "3", "4"})
	b.await("#row-"+urgent, "needs 1 l4; 1 of 1 in use")
	b.await("#row-"+large, "needs 64 CPU")
	b.await("#row-"+small, "waits its turn")
	c.Run("cancel", early)
	b.await("#line", "3 waiting")
	b.lists(urgent, large, small)

	expect.Equal(t, "an unknown queue", b.visit("/queues/gpu/line"), http.StatusNotFound)
	b.await("#error", "gpus")
	expect.Equal(t, "a bad place", b.visit("/queues/gpus/line?after=%FF"), http.StatusBadRequest)
}

func testALongLine(t *testing.T, c *harness.Chute, b tab) {
	var models []job.Record
	for _, fields := range []string{"queue: long", "queue: long; resources: {accelerator: l4}"} {
		models = append(models, c.AwaitState(c.Submit(script(fields, "true")), api.Queued, api.ReasonInLine))
	}
	want := []string{models[0].ID, models[1].ID}
	var copies []job.Record
	for i := range 118 {
		r := models[i%3%2]
		r.ID, r.Version = api.JobID("copy", fmt.Sprint(i)), time.Time{}
		r.CreatedAt = models[1].CreatedAt.Add(time.Duration(i+1) * time.Millisecond)
		copies, want = append(copies, r), append(want, r.ID)
	}
	save(t, c, copies)
	b.visit("/queues")
	b.await("#queue-long", "120 waiting")
	b.follow(`#queue-long a[href$="/line"]`)
	for first := 0; first < len(want); first += 50 {
		if first > 0 {
			b.follow("a[rel=next]")
		}
		b.lists(want[first:min(first+50, len(want))]...)
		b.await("#line", "120 waiting")
		expect.Equal(t, "the first position", b.texts(".position")[0], fmt.Sprint(first+1))
	}
	expect.Equal(t, "links past the end", len(b.texts("a[rel=next]")), 0)
}

func testPauses(t *testing.T, c *harness.Chute, b tab) {
	const reason = "<b>the database</b> is `down`"
	web := job.Scope{Queue: "web"}
	b.visit("/queues")
	order(t, c, job.PauseOrder{Scope: web, Paused: true, Reason: reason})
	b.await("#holds", "Paused: the queue web", "It holds 0 jobs")
	var held []string
	for _, fields := range []string{"queue: web", "queue: web; priority: 5"} {
		held = append(held, c.AwaitState(c.Submit(script(fields, "true")), api.Queued, api.ReasonPaused).ID)
	}
	pauses, err := c.Pauses(t.Context())
	expect.NoError(t, err)
	since := pauses[0].At.Local().Format(time.DateTime)
	for _, path := range []string{"/", "/jobs/" + held[0], "/schedules", "/nothing", "/queues"} {
		b.visit(path)
		b.await("#holds", reason, since, "It holds 2 jobs", "chute resume --queue web")
	}
	b.await("#queue-web", "paused", "2 held")
	b.follow(`#queue-web a[href$="/held"]`)
	b.lists(held[1], held[0])

	for _, scope := range []job.Scope{{Rule: "notes"}, {}} {
		order(t, c, job.PauseOrder{Scope: scope, Paused: true})
		b.await("#holds", scope.Name(), scope.ResumeCommand())
		order(t, c, job.PauseOrder{Scope: scope})
	}
	order(t, c, job.PauseOrder{Scope: web})
	harness.Eventually(t, func() error {
		if text := b.text("#holds"); text != "" {
			return fmt.Errorf("after every pause has ended, the banner says %q", text)
		}
		return nil
	})
}

func testAnHourlyLimit(_ *testing.T, c *harness.Chute, b tab) {
	c.Upload("gs://chute-inbox/1.txt", "text")
	c.Upload("gs://chute-inbox/2.txt", "text")
	b.visit("/")
	b.await("#holds", "Hourly limit of 1 reached at 20", "the rule notes", "chute cancel --rule notes --state queued")
	c.Upload("gs://chute-inbox/3.txt", "text")
	held := 0
	for _, r := range c.AwaitJobs(store.Filter{Rule: "notes"}, 3) {
		if settled := c.Await(r.ID, func(r job.Record) bool { return r.IsHeld() || r.State.Terminal() }); settled.IsHeld() {
			held++
		}
	}
	b.await("#holds", fmt.Sprintf("It holds %d job", max(held, 1)))
}

func testBudgets(_ *testing.T, c *harness.Chute, b tab) {
	b.visit("/queues")
	b.await("#queue-web .budget", "of $500.00", "It holds no job")
	c.AwaitEnd(c.Submit(script("queue: spent; resources: {cpu: 32}", "sleep 0.2")), api.Succeeded, api.ReasonCompleted)
	b.await("#queue-spent .budget", "New attempts are held")
	held := c.AwaitState(c.Submit(script("queue: spent", "true")), api.Queued, api.ReasonOverBudget)
	b.await("#holds p:last-child", "the queue spent has spent its budget", "It holds 1 job.")
	b.await("#queue-spent", "1 held")
	b.follow(`#queue-spent a[href$="/held"]`)
	b.lists(held.ID)
}

func testASchedule(_ *testing.T, c *harness.Chute, b tab) {
	b.visit("/schedules")
	b.await("#schedule-yearly", "30 2 1 1 *", "in Asia/Tokyo", "-01-01 02:30 JST", "It has not run yet")
	id := strings.TrimSpace(c.Run("schedules", "run", "yearly"))
	b.await("#schedule-yearly", id, "Succeeded")
	b.follow("#schedule-yearly a")
	b.await("h1", id)
}

// No sweep runs here after the first, so the stored ticks stay as they are and nothing else reads.
func TestAStalledScheduleAndWhatAnOpenPageReads(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, overviewConfig, func(o *dev.Options) { o.SweepEvery = time.Hour })
	c.AwaitConfig()
	var all job.Schedules
	harness.Eventually(t, func() (err error) {
		if all, err = c.Store.Schedules(t.Context()); err == nil && len(all.ByName) == 0 {
			return errors.New("no sweep has seen the schedule")
		}
		return err
	})
	state, blocker := all.ByName["yearly"], api.JobID("yearly", "old")
	state.DecidedUntil = time.Date(2019, time.December, 31, 17, 30, 0, 0, time.UTC)
	state.LastSkip, state.Skips = job.ScheduleRun{At: state.DecidedUntil, JobID: blocker}, 2
	all.ByName["yearly"] = state
	expect.NoError(t, c.Store.SaveSchedules(t.Context(), all))

	for path, most := range map[string]int64{"/holds": 2, "/schedules": 3, "/queues/gpus/line": 3} {
		var reads []int64
		for range 5 { // The first sweep may still be reading.
			before := c.Local.Firestore.Counts().Reads
			fetch(t, c.Local.URL+path)
			reads = append(reads, c.Local.Firestore.Counts().Reads-before)
		}
		if slices.Min(reads) > most {
			t.Errorf("%s costs %v reads, want up to %d", path, reads, most)
		}
	}
	b := openTab(t, c.Local.URL)
	b.checkPage("overdue", "/schedules", "#schedule-yearly",
		"2021-01-01 02:30 JST was missed", "2020-01-01 02:30 JST", "2 in a row", blocker+" had not ended")
}
