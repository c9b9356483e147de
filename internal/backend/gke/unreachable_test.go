package gke

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"
	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

// namedCluster is a scripted API server, and a GKE API that describes it until it is given another answer.
type namedCluster struct {
	*Backend
	run       job.Run
	apiServer *httptest.Server
	google    atomic.Pointer[http.HandlerFunc]
}

func newNamedCluster(t *testing.T, fields string, apiServer http.HandlerFunc) *namedCluster {
	t.Helper()
	c := &namedCluster{run: runOf(t, fields), apiServer: httptest.NewUnstartedServer(apiServer)}
	c.apiServer.EnableHTTP2, c.apiServer.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	c.apiServer.StartTLS()
	t.Cleanup(c.apiServer.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.apiServer.Certificate().Raw})
	c.googleAnswers(reply(http.StatusOK, fmt.Sprintf(`{"endpoint": %q, "masterAuth": {"clusterCaCertificate": %q}}`,
		c.apiServer.Listener.Addr(), base64.StdEncoding.EncodeToString(ca))))
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*c.google.Load())(w, r) }))
	t.Cleanup(api.Close)
	c.Backend = New("chute", Google{Endpoint: api.URL, Tokens: func() (oauth2.TokenSource, error) {
		return oauth2.StaticTokenSource(new(oauth2.Token)), nil
	}})
	return c
}

func (c *namedCluster) googleAnswers(answer http.HandlerFunc) { c.google.Store(&answer) }

// useEndpoint reaches the API server as a DNS endpoint, which fails, since no public authority vouches for it.
func (c *namedCluster) useEndpoint() {
	TargetOf(c.run.Target).Endpoint = c.apiServer.Listener.Addr().String()
}

func (c *namedCluster) connectNow(t *testing.T) *connection {
	t.Helper()
	conn, err := c.connect(t.Context(), TargetOf(c.run.Target).Cluster)
	expect.NoError(t, err)
	return conn
}

func reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func kubernetesError(code int) http.HandlerFunc {
	return reply(code, fmt.Sprintf(`{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d}`, code))
}

func googleError(code int) http.HandlerFunc {
	return reply(code, fmt.Sprintf(`{"error": {"code": %d, "message": "no"}}`, code))
}

func TestOnlyTheGKEAPIsWordMakesASilentClusterAbsent(t *testing.T) {
	t.Parallel()
	fresh := func(*testing.T, *namedCluster) {}
	alive := func(t *testing.T, c *namedCluster) { c.connectNow(t) }
	silent := func(t *testing.T, c *namedCluster) {
		c.connectNow(t)
		c.apiServer.Close()
	}
	aged := func(t *testing.T, c *namedCluster) {
		conn := c.connectNow(t)
		conn.made = conn.made.Add(-connectionLife)
	}
	webPage := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusNotFound)
	}
	notFound := googleError(http.StatusNotFound)
	for name, tc := range map[string]struct {
		prepare func(*testing.T, *namedCluster)
		google  http.HandlerFunc
		absent  bool
	}{
		"before any connection":        {fresh, notFound, true},
		"on a cached connection":       {silent, notFound, true},
		"when a connection is renewed": {aged, notFound, true},
		"through an endpoint":          {func(_ *testing.T, c *namedCluster) { c.useEndpoint() }, notFound, true},
		"the API server still answers": {alive, notFound, false},
		"the cluster exists":           {silent, reply(http.StatusOK, "{}"), false},
		"rights are revoked":           {silent, googleError(http.StatusForbidden), false},
		"the GKE API is down":          {fresh, googleError(http.StatusServiceUnavailable), false},
		"a proxy's page":               {silent, webPage, false},
	} {
		for call, act := range map[string]func(*namedCluster) error{
			"Stop":    func(c *namedCluster) error { return c.Stop(t.Context(), c.run) },
			"Release": func(c *namedCluster) error { return c.Release(t.Context(), c.run) },
			"Observe": func(c *namedCluster) error {
				seen, err := c.Observe(t.Context(), c.run)
				if err == nil {
					expect.Equal(t, name, seen.Phase, job.PhaseAbsent)
				}
				return err
			},
		} {
			c := newNamedCluster(t, "", kubernetesError(http.StatusServiceUnavailable))
			tc.prepare(t, c)
			c.googleAnswers(tc.google)
			if err := act(c); (err == nil) != tc.absent {
				t.Errorf("%s: %s = %v, want absence: %t", name, call, err, tc.absent)
			}
		}
	}
}

func TestALaunchSaysWhenItIsCertainToHaveCreatedNothing(t *testing.T) {
	t.Parallel()
	unauthorized := kubernetesError(http.StatusUnauthorized)
	thenUnauthorized := func(first http.HandlerFunc) http.HandlerFunc {
		var calls atomic.Int64
		return func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) > 1 {
				unauthorized(w, r)
				return
			}
			w.Header().Set("Retry-After", "0")
			first(w, r)
		}
	}
	googleIsDown := func(c *namedCluster) { c.googleAnswers(googleError(http.StatusServiceUnavailable)) }
	for name, tc := range map[string]struct {
		apiServer http.HandlerFunc
		prepare   func(*namedCluster)
		notSent   bool
	}{
		"nothing listens":       {prepare: func(c *namedCluster) { c.apiServer.Close() }, notSent: true},
		"the handshake fails":   {prepare: (*namedCluster).useEndpoint, notSent: true},
		"the GKE API is down":   {prepare: googleIsDown, notSent: true},
		"401":                   {apiServer: unauthorized, notSent: true},
		"503":                   {apiServer: kubernetesError(http.StatusServiceUnavailable)},
		"the reply is lost":     {apiServer: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		"401 on a repeat":       {apiServer: thenUnauthorized(kubernetesError(http.StatusGatewayTimeout))},
		"401 on the second Job": {apiServer: thenUnauthorized(reply(http.StatusCreated, `{"kind": "Job", "apiVersion": "batch/v1"}`))},
	} {
		c := newNamedCluster(t, "roles: {chief: {}, worker: {}}", tc.apiServer)
		if tc.prepare != nil {
			tc.prepare(c)
		}
		if _, err := c.Launch(t.Context(), c.run); err == nil || errors.Is(err, job.ErrNotSent) != tc.notSent {
			t.Errorf("%s: Launch = %v, want ErrNotSent: %t", name, err, tc.notSent)
		}
	}
}

func TestPodsAndNodesAreListedInPagesWithATimeOut(t *testing.T) {
	t.Parallel()
	const pages = 3
	var calls atomic.Int64
	c := newNamedCluster(t, "", func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		query := r.URL.Query()
		if query.Get("limit") == "" || query.Get("timeoutSeconds") == "" {
			t.Errorf("%s has no limit or no time-out", r.URL)
		}
		// Without a kind, this page does for nodes too.
		page, _ := strconv.Atoi(query.Get("continue"))
		list := corev1.PodList{Items: make([]corev1.Pod, 1)}
		list.Items[0].Name = strconv.Itoa(page)
		if page+1 < pages {
			list.Continue = strconv.Itoa(page + 1)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
	})
	room, err := c.ReadNodes(t.Context(), TargetOf(c.run.Target).Cluster)
	expect.NoError(t, err)
	pods, err := c.findPods(t.Context(), c.connectNow(t), c.run)
	expect.NoError(t, err)
	expect.Equal(t, "nodes, pods and calls", []int{len(room.Nodes("")), len(pods), int(calls.Load())},
		[]int{pages, pages, 3 * pages})
}
