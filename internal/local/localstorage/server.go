// Package localstorage stands in for Cloud Storage: fake-gcs-server on disk,
// behind a front that checks names and announces new objects.
//
// Objects are plain files, so a few names that Cloud Storage takes are refused
// with status 400: those with an empty, ".", ".." or very long segment, and
// "p/q" beside "p". A folder marker ("p/") is accepted but not kept. Calls that
// are not served answer 501; that includes changes to an object's metadata,
// which would give the object a new generation here.
package localstorage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/storage"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/option"

	"github.com/chutejobs/chute/internal/local/loopback"
)

// Options configures a Server.
type Options struct {
	// Dir holds the buckets. It is created if need be.
	Dir string
	// Buckets are created unless they exist.
	Buckets []string
	// OnFinalize, if set, hears of each new object in any bucket before its
	// upload returns. Calls may be concurrent.
	OnFinalize func(Notification)
	// Topics has, by bucket, the full name of the topic to which OnFinalize passes its objects on. Clients can list it.
	Topics map[string]string
}

// Server is a running Cloud Storage stand-in.
type Server struct {
	addr       string
	disk       disk
	fake       *fakestorage.Server
	http       *http.Server
	onFinalize func(Notification)
	topics     map[string]string
	// objects makes a call's checks and its effect one step.
	objects sync.RWMutex
	calls   atomic.Int64
}

// Start mends what a crash left in opts.Dir and serves it on a free loopback port.
func Start(opts Options) (*Server, error) {
	if opts.Dir == "" {
		return nil, errors.New("local storage needs a directory")
	}
	listener, err := loopback.Listen()
	if err != nil {
		return nil, err
	}
	s := &Server{addr: listener.Addr().String(), onFinalize: opts.OnFinalize, topics: opts.Topics}
	if err := s.open(opts); err != nil {
		return nil, errors.Join(fmt.Errorf("open local storage in %s: %w", opts.Dir, err), listener.Close())
	}
	s.http = &http.Server{Handler: loopback.Guard(http.HandlerFunc(s.serve)), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // Ends with the listener, which only Close closes.
	return s, nil
}

func (s *Server) open(opts Options) (err error) {
	s.fake, err = fakestorage.NewServerWithOptions(fakestorage.Options{
		StorageRoot: opts.Dir,
		NoListener:  true,
		PublicHost:  s.addr,
		ExternalURL: "http://" + s.addr,
	})
	if err != nil {
		return err
	}
	s.disk = newDisk(opts.Dir)
	for _, bucket := range opts.Buckets {
		if err := s.disk.createBucket(bucket); err != nil {
			return err
		}
	}
	return s.disk.repair(s.fake)
}

// Addr returns the server's host:port. Clients take it as
// STORAGE_EMULATOR_HOST=http://host:port.
func (s *Server) Addr() string { return s.addr }

// Calls returns how many requests have come since Start.
func (s *Server) Calls() int64 { return s.calls.Load() }

// Client returns Google's client, connected to this server. The caller closes it.
func (s *Server) Client(ctx context.Context) (*storage.Client, error) {
	return storage.NewClient(ctx, s.clientOptions()...)
}

func (s *Server) clientOptions() []option.ClientOption {
	return []option.ClientOption{
		option.WithEndpoint("http://" + s.addr + "/storage/v1/"),
		option.WithoutAuthentication(),
		option.WithTelemetryDisabled(),
	}
}

// Close gives the calls in progress a moment to finish, and stops the server.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	return nil
}
