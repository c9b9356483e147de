// Package localstorage stands in for Cloud Storage. It serves the JSON API and
// XML downloads from a folder, and announces new objects.
//
// Objects are plain files, so a few names that Cloud Storage takes are refused:
// those with an empty, ".", ".." or very long segment, and "p/q" beside "p". So
// is any call, parameter, header or field that is not implemented. Content is
// streamed, and never held in memory.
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
	"google.golang.org/api/option"

	"github.com/chutejobs/chute/internal/local/loopback"
)

// Options configures a Server.
type Options struct {
	// Port is used if it is free. Otherwise, or if it is zero, any free one is.
	Port int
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
	http       *http.Server
	onFinalize func(Notification)
	topics     atomic.Pointer[map[string]string]
	// mu makes a call's checks and its effect one step. It is not held while content moves.
	mu sync.RWMutex
	// sessions has each resumable upload's *session, by its id.
	sessions sync.Map
	calls    atomic.Int64
}

// Start repairs what a crash left in opts.Dir and serves it on a free loopback port.
func Start(opts Options) (*Server, error) {
	if opts.Dir == "" {
		return nil, errors.New("local storage needs a directory")
	}
	listener, err := loopback.ListenAt(opts.Port)
	if err != nil {
		return nil, err
	}
	s := &Server{addr: listener.Addr().String(), onFinalize: opts.OnFinalize}
	if err := s.open(opts); err != nil {
		closeErr := listener.Close()
		return nil, errors.Join(fmt.Errorf("open local storage in %s: %w", opts.Dir, err), closeErr)
	}
	s.http = &http.Server{Handler: loopback.Guard(http.HandlerFunc(s.serve)), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // Ends with the listener, which only Close closes.
	return s, nil
}

func (s *Server) open(opts Options) (err error) {
	if s.disk, err = openDisk(opts.Dir); err != nil {
		return err
	}
	if err := s.Configure(opts.Buckets, opts.Topics); err != nil {
		return err
	}
	return s.disk.repair()
}

// Configure applies new values of Options.Buckets and Options.Topics. It deletes no bucket.
func (s *Server) Configure(buckets []string, topics map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, bucket := range buckets {
		if s.disk.hasBucket(bucket) {
			continue
		}
		if _, err := s.disk.createBucket(bucket, bucketSettings{}); err != nil {
			return err
		}
	}
	s.topics.Store(&topics)
	return nil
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
