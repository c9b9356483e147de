package gke

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/chutejobs/chute/internal/job"
)

func TestADNSEndpointIsPreferredAndNeedsNoClusterCA(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ endpoint, external, host, ca string }{
		"open to Cloud Run":   {"", "true", "https://dns.invalid", ""},
		"closed":              {"", "false", "https://ip.invalid", "ca"},
		"given by the target": {"given.invalid", "not even JSON", "https://given.invalid", ""},
	} {
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"endpoint": "ip.invalid", "masterAuth": {"clusterCaCertificate": "Y2E="},
				"controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"endpoint": "dns.invalid", "allowExternalTraffic": `+tc.external+`}}}`)
		}))
		t.Cleanup(api.Close)
		google := Google{
			Endpoint: api.URL,
			Tokens:   func() (oauth2.TokenSource, error) { return oauth2.StaticTokenSource(new(oauth2.Token)), nil },
		}
		config, err := google.restConfig(t.Context(), Cluster{Name: "projects/p/locations/l/clusters/c", Endpoint: tc.endpoint})
		if err != nil || config.Host != tc.host || string(config.CAData) != tc.ca {
			t.Errorf("%s: got %v (%v), want %s with the CA %q", name, config, err, tc.host, tc.ca)
		}
	}
}

func TestInClusterIsRefusedOutsideOne(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := New("chute", NoGoogle()).restConfig(t.Context(), Cluster{Namespace: "jobs"})
	if refusal, refused := errors.AsType[*job.Refusal](err); !refused || !strings.Contains(refusal.Message, "in-cluster") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAnOutageOfGoogleIsNoRefusalAndIsNotMetOnEveryCall(t *testing.T) {
	t.Parallel()
	calls, outage := 0, errors.New("no credentials for now")
	b := New("chute", Google{Tokens: func() (oauth2.TokenSource, error) {
		calls++
		if calls == 2 {
			return oauth2.StaticTokenSource(new(oauth2.Token)), nil
		}
		return nil, outage
	}})
	address := Cluster{Name: "projects/p/locations/l/clusters/c", Endpoint: "given.invalid"}
	if _, err := b.connect(t.Context(), address); !errors.Is(err, outage) {
		t.Fatalf("got %v, want the outage itself", err)
	}
	conn, err := b.connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	conn.made = conn.made.Add(-connectionLife)
	for range 3 {
		if kept, err := b.connect(t.Context(), address); err != nil || kept.jobs != conn.jobs || calls != 3 {
			t.Fatalf("got %v after %d calls for credentials, want the old clients after 3", err, calls)
		}
	}
}
