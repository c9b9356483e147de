package console

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestUsersTextStaysText(t *testing.T) {
	c, b := start(t, "")
	const markup = `"'><u id=made>&amp;`
	quoted := strconv.Quote(markup)
	const request = "{name: %[1]s, key: %[1]s, labels: {note: %[1]s}, env: {TEXT: %[1]s}, " +
		"outputs: {OUT: %[2]q}, image: alpine, script: %[3]q}"
	const command = `echo "$TEXT"; printf '\033[31mred\033[0m \342\200\256 10%%\r99%%\a\n\342\200\256 turned\n'; exit 1`
	failed := c.Submit(fmt.Sprintf(request, quoted, "gs://chute-results/"+markup, command))
	c.AwaitEnd(failed, api.Failed, api.ReasonExitCode)
	rejected := c.Submit("{" + quoted + ": 1}")
	for path, selectors := range map[string][]string{
		"/":                                  {"#row-" + failed},
		"/?queue=" + url.QueryEscape(markup): {"option:checked"},
		"/?label=note%3D" + url.QueryEscape(markup): {".chip", "#row-" + failed},
		"/jobs/" + failed:                    {"h1", "#why", "#lines", "#facts .chip", "#facts .mono"},
		"/jobs/" + failed + "/log.txt":       {"body"},
		"/jobs/" + rejected:                  {"#why"},
		"/?state=" + url.QueryEscape(markup): {"#error"},
	} {
		b.visit(path)
		for _, selector := range selectors {
			b.await(selector, "><u id=made>&amp;")
		}
		if len(b.texts("#made")) > 0 {
			t.Errorf("%s has made an element of a user's text", path)
		}
	}
	b.visit("/jobs/" + failed)
	b.await("#lines", `99%\a`, `\u202e turned`)
	if log := b.text("#lines"); strings.Contains(log, "10%") || strings.Contains(log, "31m") {
		t.Errorf("the log shows what a terminal would not:\n%s", log)
	}
}

// serveUI runs `chute ui` until the test ends, and returns the address that it printed.
func serveUI(t *testing.T, c *harness.Chute) *url.URL {
	ctx, stop := context.WithCancel(t.Context())
	var stdout, stderr harness.Buffer
	done := make(chan int)
	go func() { done <- cli.Run(ctx, []string{"ui"}, cli.Terminal{Out: &stdout, Err: &stderr, Env: c.Env}) }()
	t.Cleanup(func() {
		stop()
		if <-done != 0 {
			t.Errorf("chute ui failed: %s", &stderr)
		}
	})
	harness.Eventually(t, func() error {
		if stdout.String() == "" {
			return fmt.Errorf("chute ui has printed no address: %s", &stderr)
		}
		return nil
	})
	address, err := url.Parse(strings.TrimSpace(stdout.String()))
	expect.NoError(t, err)
	return address
}

func TestOnlyTheConsolesOwnPagesAct(t *testing.T) {
	c, b := start(t, "")
	id := c.AwaitState(c.Submit(script("", "sleep 600")), api.Running, api.ReasonStarted).ID
	address := serveUI(t, c)
	b.base = "http://" + address.Host
	for _, path := range []string{"/", "/jobs/" + id + "/log.txt", "/?key=wrong"} {
		if status := b.visit(path); status != http.StatusForbidden {
			t.Errorf("without the key, %s has the status %d", path, status)
		}
	}
	b.visit(address.RequestURI())
	b.lists(id)

	// Another port is the same site to a cookie, so only the guard stands in this form's way.
	for _, console := range []string{b.base, c.Local.URL} {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<html><form method="post" action="%s/jobs/%s/cancel"><button>Go</button></form>`, console, id)
		}))
		t.Cleanup(other.Close)
		b.load(chromedp.Navigate(other.URL))
		if status := b.follow("button"); status != http.StatusForbidden {
			t.Errorf("another site's form got the status %d from %s", status, console)
		}
	}
	if record, err := c.Get(t.Context(), id); err != nil || record.CancelRequested {
		t.Fatalf("another site has cancelled the job (%v)", err)
	}

	b.visit("/jobs/" + id)
	b.click("#cancel")
	b.follow("#confirm-cancel [type=submit]")
	c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
}
