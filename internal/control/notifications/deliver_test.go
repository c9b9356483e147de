package notifications

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

const failedEvent = `{"type": "chute.job.v1.failed", "data": {"id": "a-1", "state": "Failed", "reason": "ExitCode"}}`

func serve(t *testing.T, handle http.HandlerFunc) *Notifier {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return &Notifier{Entries: []config.Notify{{Name: "a", URL: server.URL + "/a"}, {Name: "b", URL: server.URL + "/b"}}}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	n := serve(t, func(w http.ResponseWriter, r *http.Request) {
		expect.Equal(t, "path", r.URL.Path, "/a")
		http.Redirect(w, r, "/b", http.StatusTemporaryRedirect)
	})
	err := n.Deliver(t.Context(), "a", []byte(failedEvent))
	if err == nil || err.Error() != "notify a: the address answered 307, and redirects are not followed" {
		t.Errorf("got %v", err)
	}
}

func TestAnAddressThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{}, MaxCalls+1)
	n := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a" {
			_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a caller that hangs up.
			arrived <- struct{}{}
			<-r.Context().Done()
		}
	})
	ctx, hangUp := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	for range MaxCalls {
		calls.Go(func() { _ = n.Deliver(ctx, "a", []byte(failedEvent)) })
		<-arrived
	}
	if err := n.Deliver(ctx, "a", []byte(failedEvent)); err == nil || !strings.Contains(err.Error(), "in progress") {
		t.Errorf("a further call: got %v", err)
	}
	expect.NoError(t, n.Deliver(ctx, "b", []byte(failedEvent)))
	hangUp()
	calls.Wait()
	expect.Equal(t, "calls in progress", n.calls, map[string]int{"a": 0, "b": 0})
}

func TestAnErrorNeverHoldsTheAddress(t *testing.T) {
	t.Parallel()
	for want, cause := range map[string]error{
		"the address did not answer within 10s": context.DeadlineExceeded,
		"the address's host was not found":      &net.DNSError{Name: "t0ken.example.com"},
		"the call ended without an HTTP answer": errors.New("bad Location /t0ken"),
	} {
		expect.Equal(t, "error", withoutAddress(&url.Error{URL: "https://example.com/t0ken", Err: cause}).Error(), want)
	}
}

// Without a client, a call that got past the guard would panic rather than leave the machine.
func TestLocalModePrintsWhatWouldLeaveTheMachine(t *testing.T) { //nolint:paralleltest // It replaces the client.
	usual := client
	client = nil
	t.Cleanup(func() { client = usual })
	for _, host := range []string{"hooks.example.com", "localhost.example.com", "192.0.2.1"} {
		var log strings.Builder
		n := &Notifier{
			Entries:      []config.Notify{{Name: "a", URL: "https://" + host + "/t0ken"}},
			LoopbackOnly: true, Log: slog.New(slog.NewTextHandler(&log, nil)),
		}
		expect.NoError(t, n.Deliver(t.Context(), "a", []byte(failedEvent)))
		if !strings.Contains(log.String(), "a-1: Failed (ExitCode)") || strings.Contains(log.String(), "t0ken") {
			t.Errorf("%s: the log is %s", host, &log)
		}
	}
}

func TestUsersTextStaysTextInSlack(t *testing.T) {
	t.Parallel()
	text := "<!channel> *now*\n\u202e<https://example.com|here> " + strings.Repeat("&", 5000)
	data, err := json.Marshal(api.Summary{ID: "a-1", State: api.Rejected, Reason: api.ReasonInvalid, Message: text})
	expect.NoError(t, err)
	lines, err := describe([]byte(`{"data": ` + string(data) + `}`))
	expect.NoError(t, err)
	var message slackMessage
	expect.NoError(t, json.Unmarshal(slackBody(lines), &message))
	expect.Equal(t, "the alert", message.Text, "a-1: Rejected (Invalid)")
	shown := message.Blocks[1].Text
	if shown.Type != "plain_text" || len(shown.Text) > 3000 ||
		!strings.HasPrefix(shown.Text, "&lt;!channel&gt; *now* &lt;https://example.com|here&gt; &amp;") {
		t.Errorf("got %+v", shown)
	}
}
