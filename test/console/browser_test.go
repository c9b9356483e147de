// Package console drives the web console in headless Chromium, against real local jobs.
package console

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// hangTimeout only ends a test that hangs. It is longer than the harness's, whose error says more.
const hangTimeout = 6 * time.Minute

var closeBrowser = func() {}

func TestMain(m *testing.M) {
	m.Run()
	closeBrowser()
}

var browser = sync.OnceValues(func() (context.Context, error) {
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 800),
		chromedp.WSURLReadTimeout(hangTimeout),
		// No name resolves, so neither a page nor Chromium's own services can leave loopback.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
	)
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	closeBrowser = func() { _ = chromedp.Cancel(ctx); cancel() }
	return ctx, chromedp.Do(ctx)
})

// tab is a window of its own, with its own cookies.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string
}

// openTab fails the test on any exception, and on anything that the security policy has to block.
func openTab(t *testing.T, base string) tab {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs Debian's chromium")
	}
	ctx, err := browser()
	expect.NoError(t, err)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the browser says: %s", message)
			}
		}
	})
	t.Cleanup(func() { closeTab(); cancel(); listening.Wait() })
	return tab{t, ctx, base}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	expect.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// load runs steps that lead to another page, and returns that page's status.
func (b tab) load(steps ...chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	expect.NoError(b.t, err)
	if response.Status >= http.StatusInternalServerError {
		b.t.Fatalf("%s has the status %d:\n%s", response.URL, response.Status, b.text("body"))
	}
	return int(response.Status)
}

func (b tab) visit(path string) int {
	b.t.Helper()
	return b.load(chromedp.Navigate(b.base + path))
}

// clickScript clicks an element if a pointer could reach it, and says whether it did.
const clickScript = `((element) => {
	element?.scrollIntoViewIfNeeded();
	const box = element?.getClientRects()[0];
	if (!box || !element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
	element.focus();
	element.click();
	return true;
})(document.querySelector(%q))`

// click aims and clicks in one script. chromedp's own click takes several calls, and misses if the live page changes between them.
func (b tab) click(selector string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		if !evaluate[bool](b, clickScript, selector) {
			return fmt.Errorf("%s is missing, hidden or covered", selector)
		}
		return nil
	})
}

func (b tab) follow(selector string) int {
	b.t.Helper()
	return b.load(chromedp.Func(func(context.Context, *chromedp.Target) error {
		b.click(selector)
		return nil
	}))
}

func evaluate[T any](b tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	expect.NoError(b.t, err)
	return value
}

func (b tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll(%q)].map((e) => e.textContent)", selector)
}

func (b tab) text(selector string) string {
	b.t.Helper()
	return strings.Join(b.texts(selector), "\n")
}

// await returns once the page shows each of the parts. It never reloads.
func (b tab) await(selector string, parts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		text := b.text(selector)
		if i := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(text, part) }); i >= 0 {
			return fmt.Errorf("want %q in %s, which has:\n%s", parts[i], selector, text)
		}
		return nil
	})
}

// lists checks the ids in the list of jobs, in order.
func (b tab) lists(want ...string) {
	b.t.Helper()
	if got := b.texts("a.job"); !slices.Equal(got, want) {
		b.t.Errorf("%s lists %v, want %v", evaluate[string](b, "location.href"), got, want)
	}
}
