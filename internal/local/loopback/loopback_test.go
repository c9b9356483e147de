package loopback_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/local/loopback"
)

var callers = map[string]struct {
	host, header, value string
	allowed             bool
}{
	"a program":               {"127.0.0.1:80", "Accept", "*/*", true},
	"localhost":               {"LocalHost:80", "Accept", "*/*", true},
	"IPv6":                    {"[::1]:80", "Accept", "*/*", true},
	"the server's own page":   {"localhost:80", "Origin", "http://localhost:80", true},
	"a typed address":         {"localhost:80", "Sec-Fetch-Site", "none", true},
	"a foreign host":          {"example.com:80", "Accept", "*/*", false},
	"a host like loopback":    {"127.0.0.1.example.com", "Accept", "*/*", false},
	"a foreign host's page":   {"example.com", "Origin", "http://example.com", false},
	"a foreign origin":        {"localhost:80", "Origin", "https://example.com", false},
	"an opaque origin":        {"localhost:80", "Origin", "null", false},
	"a page on another port":  {"localhost:80", "Origin", "http://localhost:81", false},
	"an image on another one": {"localhost:80", "Sec-Fetch-Site", "same-site", false},
}

func TestGuard(t *testing.T) {
	t.Parallel()
	for name, caller := range callers {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
		req.Host = caller.host
		req.Header.Set(caller.header, caller.value)
		served, reply := false, httptest.NewRecorder()
		loopback.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })).ServeHTTP(reply, req)
		if served != caller.allowed || (reply.Code == http.StatusForbidden) == caller.allowed {
			t.Errorf("%s: served = %t with status %d, want served = %t", name, served, reply.Code, caller.allowed)
		}
	}
}

func TestServeGRPCGuardsCallsAndStreams(t *testing.T) {
	t.Parallel()
	server, err := loopback.ServeGRPC(0, func(g *grpc.Server) { grpc_health_v1.RegisterHealthServer(g, health.NewServer()) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	if !strings.HasPrefix(server.Addr(), "127.0.0.1:") {
		t.Fatalf("Addr() = %s, want loopback", server.Addr())
	}
	for name, caller := range callers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, err := grpc.NewClient(
				server.Addr(),
				grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithAuthority(caller.host),
			)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			client, ctx := grpc_health_v1.NewHealthClient(conn), metadata.AppendToOutgoingContext(
				t.Context(),
				caller.header,
				caller.value,
			)
			_, callErr := client.Check(ctx, &grpc_health_v1.HealthCheckRequest{})
			stream, streamErr := client.Watch(ctx, &grpc_health_v1.HealthCheckRequest{})
			if streamErr == nil {
				_, streamErr = stream.Recv()
			}
			want := codes.PermissionDenied
			if caller.allowed {
				want = codes.OK
			}
			if status.Code(callErr) != want || status.Code(streamErr) != want {
				t.Errorf("call: %v; stream: %v; want %v", callErr, streamErr, want)
			}
		})
	}
}
