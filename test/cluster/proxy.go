package cluster

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
)

// An Interceptor may answer a call itself, or hand it to the API server.
type Interceptor func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

// Intercept returns the same identity with a way in that leads through intercept, until the test ends.
func (c *Cluster) Intercept(tb testing.TB, access Access, intercept Interceptor) Access {
	tb.Helper()
	target, err := url.Parse(access.Server)
	require(tb, err)
	// The transport has no credentials, so each call keeps its own.
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(access.Config()))
	require(tb, err)
	apiServer := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	handler := func(w http.ResponseWriter, r *http.Request) { intercept(w, r, apiServer) }
	server := httptest.NewUnstartedServer(http.HandlerFunc(handler))
	server.TLS, server.EnableHTTP2 = c.certificate.serverTLS(), true
	server.StartTLS()
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	access.Server, access.Kubeconfig = server.URL, filepath.Join(tb.TempDir(), "kubeconfig")
	require(tb, access.writeKubeconfig())
	return access
}
