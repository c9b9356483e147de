package bench

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"
	"time"

	batch "cloud.google.com/go/batch/apiv1"
	"cloud.google.com/go/firestore"
	logging "cloud.google.com/go/logging/apiv2"
	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"google.golang.org/api/option"
	"google.golang.org/grpc"

	"github.com/chutejobs/chute/functions"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// roundTrip is added to each call, as the network within one of Google's regions would.
const roundTrip = 20 * time.Millisecond

// region is an installation whose functions are a round trip away from every service.
// Each function has one instance, which shares no client and no cache with the others.
type region struct {
	*harness.Chute
	instances map[string]*app.App
}

// startRegion runs no scheduled sweep, so a job that needs one never ends. calls may be nil.
func startRegion(b *testing.B, calls *callLog, config string, change ...func(*dev.Options)) region {
	b.Helper()
	routes, log := http.NewServeMux(), new(harness.Buffer)
	server := httptest.NewServer(routes)
	b.Cleanup(func() {
		if server.Close(); b.Failed() {
			b.Logf("the end of the instances' log:\n%s", log.Tail())
		}
	})
	change = append(change, func(opts *dev.Options) { opts.FunctionsURL = server.URL })
	r := region{harness.Start(b, config, change...), map[string]*app.App{}}
	for _, f := range functions.All() {
		clients := distance{f.Name, calls}.connect(b, r.Local.Settings)
		r.instances[f.Name] = app.New(clients, r.Local.Config(), logwriter.New(log))
		routes.Handle("/"+f.Name, f.Handler(r.instances[f.Name]))
	}
	return r
}

// settle returns once the functions have nothing more to do for the jobs that have ended.
func (r region) settle() {
	for _, topic := range []string{gcp.Requests, gcp.Sweep, gcp.Batch, gcp.Sweep} {
		r.AwaitQuiet(topic)
	}
}

// distance delays and logs one caller's calls.
type distance struct {
	caller string
	calls  *callLog
}

// travel waits for a round trip, and returns what to call once the reply is in.
func (d distance) travel(name string) (replied func()) {
	begun := time.Now()
	time.Sleep(roundTrip)
	return sync.OnceFunc(func() { d.calls.add(call{d.caller, name, begun, time.Now()}) })
}

func (d distance) unary(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	name := path.Base(method)
	if publication, ok := request.(*pubsubpb.PublishRequest); ok {
		name += " " + path.Base(publication.GetTopic())
	}
	defer d.travel(name)()
	return invoke(ctx, method, request, reply, conn, options...)
}

func (d distance) stream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	replied := d.travel(path.Base(method))
	return open(ctx, desc, conn, method, append(options, grpc.OnFinish(func(error) { replied() }))...)
}

// distantTransport is distance for HTTP.
type distantTransport struct {
	distance
	next http.RoundTripper
}

func (t distantTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	defer t.travel(request.Method + " " + path.Base(request.URL.Path))()
	return t.next.RoundTrip(request)
}

// connect is gcp.Connect from a distance.
func (d distance) connect(b *testing.B, s gcp.Settings) *gcp.Clients {
	b.Helper()
	at := func(addr string) []option.ClientOption {
		return append(gcp.EmulatorOptions(addr),
			option.WithGRPCDialOption(grpc.WithChainUnaryInterceptor(d.unary)),
			option.WithGRPCDialOption(grpc.WithChainStreamInterceptor(d.stream)))
	}
	closeLater := func(client interface{ Close() error }, err error) {
		expect.NoError(b, err)
		b.Cleanup(func() { _ = client.Close() })
	}
	var err error
	ctx, c := b.Context(), &gcp.Clients{Settings: s}
	c.Firestore, err = firestore.NewClientWithDatabase(ctx, s.Project, s.Database(), at(s.Emulators.Firestore)...)
	closeLater(c.Firestore, err)
	c.PubSub, err = pubsub.NewClient(ctx, s.Project, at(s.Emulators.PubSub)...)
	closeLater(c.PubSub, err)
	c.Batch, err = batch.NewClient(ctx, at(s.Emulators.Batch)...)
	closeLater(c.Batch, err)
	c.Logging, err = logging.NewClient(ctx, at(s.Emulators.Logging)...)
	closeLater(c.Logging, err)
	c.Storage, err = storage.NewClient(ctx,
		storage.WithJSONReads(), option.WithEndpoint(s.Emulators.Storage+"/storage/v1/"),
		option.WithoutAuthentication(), option.WithTelemetryDisabled(),
		option.WithHTTPClient(&http.Client{Transport: distantTransport{d, http.DefaultTransport}}))
	closeLater(c.Storage, err)
	return c
}
