package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// endedJobs returns n jobs of one name that cost a dollar each. They are newest first, a second apart.
func endedJobs(name string, n int, state api.State, newest time.Time) []job.Record {
	records := make([]job.Record, n)
	for i := range records {
		r := &records[i]
		r.CreatedAt = newest.Add(-time.Duration(i) * time.Second)
		r.ID, r.Name, r.Queue = api.JobID(name, fmt.Sprint(state, r.CreatedAt)), name, "default"
		r.State, r.FinishedAt, r.EstimatedCost, r.Message = state, r.CreatedAt, 1, "it has ended"
	}
	return records
}

func idsOf(records ...job.Record) (ids []string) {
	for _, r := range records {
		ids = append(ids, r.ID)
	}
	return ids
}

// search types a text into the field that every page has.
func (b tab) search(text string) {
	b.t.Helper()
	b.do(chromedp.SetValue(chromedp.CSS("#find"), text))
	b.load(chromedp.SendKeys(chromedp.CSS("#find"), kb.Enter))
}

func (b tab) goBack(path string) {
	b.t.Helper()
	evaluate[bool](b, "setTimeout(() => history.back()) > 0")
	harness.Eventually(b.t, func() error {
		const loadedPath = "document.readyState === 'complete' ? location.pathname + location.search : ''"
		if at, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](loadedPath)); at != path {
			return fmt.Errorf("the browser is at %q (%w), want %s", at, err, path)
		}
		return nil
	})
}

func TestFinding(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {other: {}}", func(o *dev.Options) { o.SweepEvery = time.Hour })
	c.AwaitConfig()
	now, day := time.Now(), 24*time.Hour
	bulk := endedJobs("bulk", 520, api.Cancelled, now.Add(-10*day))
	failed := endedJobs("16S-qc", 3, api.Failed, now.Add(-2*time.Hour))
	rejected := endedJobs("解析", 1, api.Rejected, now.Add(-3*time.Hour))
	older := endedJobs("16S-qc", 2, api.Failed, now.Add(-3*day))
	upload := endedJobs("notes", 1, api.Succeeded, now.Add(-time.Hour))
	folder, long := strings.Repeat("sequencing-run/", 12), strings.Repeat("long", 15)
	upload[0].Source = api.Source{
		Type: api.FromRule, Rule: "notes", Object: &api.Location{Bucket: "chute-inbox", Name: folder + "sample.txt"},
	}
	upload[0].Labels, failed[0].Labels = map[string]string{"team": "a", "note": long}, map[string]string{"team": "b"}
	older[0].Labels, older[1].Labels = map[string]string{"team": " b "}, map[string]string{"team": `"b"`}
	upload[0].Attempts = []api.Attempt{{Number: 1, Pack: api.JobID("pack", "k")}}
	save(t, c, slices.Concat(bulk, failed, rejected, older, upload))
	shared := openTab(t, c.Local.URL)
	run := func(name string, test func(t *testing.T, b tab)) {
		t.Run(name, func(t *testing.T) { test(t, tab{t, shared.ctx, shared.base}) })
	}

	run("by name, file and address, here and on the command line", func(t *testing.T, b tab) {
		b.visit("/")
		const padded = " 解析 "
		for text, want := range map[string][]job.Record{
			"16S-qc": slices.Concat(failed, older), padded: rejected, "sample.txt": upload, upload[0].Source.Object.String(): upload,
		} {
			b.search(text)
			b.lists(idsOf(want...)...)
			listed := c.Run("list", "--search", text)
			harness.Contains(t, listed, idsOf(want...)...)
			expect.Equal(t, "jobs listed for "+text, strings.Count(listed, "it has ended"), len(want))
		}
		b.search("16S-qc")
		b.follow(`#periods a[href*="24h"]`)
		b.lists(idsOf(failed...)...)
	})

	run("every figure is of the filter", func(t *testing.T, b tab) {
		for path, want := range map[string][]string{
			"/":                        {"527 jobs", "520 cancelled", "6 failed", "$527.00"},
			"/?search=bulk":            {"520 jobs", "$520.00"},
			"/?state=failed":           {"6 jobs", "$6.00"},
			"/?state=failed&since=24h": {"4 jobs", "$4.00"},
		} {
			b.visit(path)
			b.await("#activity", want...)
		}
		if page := fetch(t, c.Local.URL+"/costs?since=24h"); strings.Contains(page, "have expired") {
			t.Errorf("the totals of one day speak of expired jobs:\n%s", page)
		}
	})

	run("between two times", func(t *testing.T, b tab) {
		b.visit("/?since=today")
		b.click("#periods button")
		from, to := now.Add(-4*day).Format("2006-01-02T15:04"), now.Add(-2*day).Format("2006-01-02T15:04")
		b.do(
			chromedp.SetValue(chromedp.CSS("#range [name=since]"), from),
			chromedp.SetValue(chromedp.CSS("#range [name=until]"), to),
		)
		b.follow("#range button")
		b.lists(idsOf(older...)...)
		harness.Contains(t, c.Run("cost", "--since", from, "--until", to), "$2.00")
		expect.Equal(t, "a backward range", b.visit("/?since=1h&until=2h"), http.StatusBadRequest)
	})

	run("states are spelled as on the command line", func(t *testing.T, b tab) {
		b.visit("/?state=failed&since=24h")
		harness.Contains(t, b.text("#tab-states"), "Rejected", "--state failed,rejected")
		b.follow("#tab-states a")
		b.lists(idsOf(failed...)...)
		for _, query := range []string{"state=failed,rejected", "state=FAILED&state=rejected", "state=failed,+Rejected,waiting"} {
			b.visit("/?since=24h&" + query)
			b.lists(idsOf(slices.Concat(failed, rejected)...)...)
		}
	})

	run("the controls show what is applied", func(t *testing.T, b tab) {
		b.visit("/?since=7d")
		b.follow(`#row-` + upload[0].ID + ` .labels a[href*="team"][href*="since=7d"]`)
		b.lists(upload[0].ID)
		b.load(chromedp.SendKeys(chromedp.CSS("#label"), " team = b "+kb.Enter))
		b.lists(failed[0].ID)
		expect.Equal(t, "chips", b.texts(".chip"), []string{"team=b ×"})
		for _, r := range older {
			b.visit("/jobs/" + r.ID)
			b.follow("#facts .chip")
			b.lists(r.ID)
			b.follow("#jobs .labels a")
			b.follow("#filters > button")
			b.lists(r.ID)
		}

		b.visit("/")
		b.do(chromedp.SetValue(chromedp.CSS("[name=queue]"), "other"))
		b.follow("#filters > button")
		b.goBack("/")
		b.await("[name=queue] :checked", "Any queue")
	})

	run("the key keeps a shared address", func(_ *testing.T, b tab) {
		address := serveUI(t, c)
		b.base = "http://" + address.Host
		b.visit("/?state=Failed&since=24h&" + address.RawQuery)
		b.lists(idsOf(failed...)...)
		b.visit("/jobs/" + failed[0].ID + "?" + address.RawQuery)
		b.await("h1", failed[0].ID)
	})

	run("nothing is cut or pushed away", func(t *testing.T, b tab) {
		const overflows = `[...document.querySelectorAll(%q)].some((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 1)`
		b.checkPage("list", "/", "#activity", "527 jobs")
		b.checkPage("list-filtered", "/?state=succeeded&since=2d&label=note%3D"+long, "#activity", "1 job")
		harness.Contains(t, b.text("#row-"+upload[0].ID+" .kind"), "packed")
		for _, width := range []int64{390, 910} {
			b.do(chromedp.EmulateViewport(width, 720))
			expect.Equal(t, fmt.Sprint("cut at ", width), evaluate[bool](b, overflows, ".card, .path, .file"), false)
			expect.Equal(t, "the age is shown", evaluate[bool](b, "document.querySelector('td.age').checkVisibility()"), true)
			if bottom := evaluate[float64](b, "document.querySelector('a.job').getBoundingClientRect().bottom"); bottom > 600 {
				t.Errorf("at a width of %d, the first job ends %v pixels down", width, bottom)
			}
		}
		b.do(chromedp.EmulateViewport(1280, 800))
	})

	run("pages go both ways", func(_ *testing.T, b tab) {
		b.visit("/?search=bulk")
		b.follow("[rel=next]")
		b.follow("[rel=next]")
		b.lists(idsOf(bulk[100:150]...)...)
		b.follow("[rel=prev]")
		b.lists(idsOf(bulk[50:100]...)...)
		b.follow("[rel=prev]")
		b.lists(idsOf(bulk[:50]...)...)
	})

	run("a page holds still, also across Back", func(t *testing.T, b tab) {
		b.visit("/?search=bulk")
		b.load(chromedp.KeyEvent("jjj" + kb.Enter))
		arrived := endedJobs("bulk", 60, api.Cancelled, now)
		save(t, c, arrived)
		b.goBack("/?search=bulk")
		b.await(":focus", bulk[2].ID)
		b.await("#arrivals", "60 new jobs")
		b.lists(idsOf(bulk[:50]...)...)
		b.follow("[rel=next]")
		b.lists(idsOf(bulk[50:100]...)...)

		b.visit("/?state=Rejected")
		changed, err := c.Store.Get(t.Context(), rejected[0].ID)
		expect.NoError(t, err)
		changed.State = api.Cancelled
		expect.NoError(t, c.Store.Save(t.Context(), &changed))
		b.await("#jobs", "1 no longer matches", "Cancelled")
	})
}

func TestAPageWarnsWhileTheServerHangsAndOnceItHasStopped(t *testing.T) {
	c, b := start(t, "")
	console, err := url.Parse(c.Local.URL)
	expect.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(console)
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Sec-Fetch-Dest") == "empty" { // Only the page's own refreshes hang.
			<-resumed
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { resume(); server.Close() })
	b.base = server.URL
	b.visit("/")
	// The page's timers run fast until it has warned, so that the test need not wait out its patience.
	evaluate[bool](b, "window.usualTimeout = setTimeout, window.setTimeout = (f, delay) => usualTimeout(f, delay / 20), true")
	b.await("#stale", "not up to date", "does not answer")
	evaluate[bool](b, "window.setTimeout = usualTimeout, true")
	resume()
	harness.Eventually(t, func() error {
		if warning := b.text("#stale"); warning != "" {
			return fmt.Errorf("the page still says %q", warning)
		}
		return nil
	})
	server.Close()
	b.await("#stale", "not up to date", "the console has stopped")
}
