// Package localbatch stands in for Google Batch: a gRPC server for the calls
// that Chute makes, which refuses what Batch refuses and really runs tasks.
//
// Jobs outlive the process. A task that Close interrupts runs again at the next
// start, and has not failed. One that was running when the process crashed has
// lost its machine, and fails as it would on Batch, with code 50002.
package localbatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"cloud.google.com/go/storage"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/chutejobs/chute/internal/local/locallogging"
	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/internal/local/runner"
)

// Options configures a Server. Every field is required.
type Options struct {
	// Port is used if it is free. Otherwise, or if it is zero, any free one is.
	Port int
	// Dir is absolute. It holds the jobs, and the files of the tasks that run.
	Dir string
	// SecretsDir stands in for Secret Manager: it has one file for each secret, named as the secret is.
	SecretsDir string
	Runner     runner.Runner
	// MaxTasks bounds the tasks that run at once.
	MaxTasks int64
	Storage  *storage.Client
	// StorageURL is where the agent finds the same storage.
	StorageURL string
	// TaskLog opens one stream of a task's output.
	TaskLog func(locallogging.Stream) io.WriteCloser
	// Notify publishes a notification. The topic has its full name.
	Notify func(ctx context.Context, topic string, attributes map[string]string) error
	Log    *slog.Logger
}

// Server is a running Batch stand-in.
type Server struct {
	opts   Options
	db     *database
	grpc   *loopback.GRPCServer
	slots  *semaphore.Weighted
	faults faults

	// running ends when the server closes.
	running context.Context
	stop    context.CancelFunc
	drivers sync.WaitGroup

	mu   sync.Mutex
	live map[string]*liveJob
}

// Start resumes the unfinished jobs in opts.Dir and serves on a free loopback port.
func Start(opts Options) (*Server, error) {
	s := &Server{opts: opts, slots: semaphore.NewWeighted(opts.MaxTasks), live: map[string]*liveJob{}}
	runner.Unlock(s.workDir())
	removeErr := os.RemoveAll(s.workDir())
	mkdirErr := os.MkdirAll(s.workDir(), 0o700)
	if err := errors.Join(removeErr, mkdirErr); err != nil {
		return nil, fmt.Errorf("clear the local Batch's work folder: %w", err)
	}
	var err error
	if s.db, err = openDatabase(filepath.Join(opts.Dir, "jobs.db")); err != nil {
		return nil, fmt.Errorf("start local Batch: %w", err)
	}
	s.running, s.stop = context.WithCancel(context.Background())
	if err = s.resume(); err == nil {
		s.grpc, err = loopback.ServeGRPC(
			opts.Port,
			func(g *grpc.Server) { batchpb.RegisterBatchServiceServer(g, &service{Server: s}) },
			grpc.ChainUnaryInterceptor(s.faults.intercept),
		)
	}
	if err != nil {
		closeErr := s.shutDown()
		return nil, errors.Join(err, closeErr)
	}
	return s, nil
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return s.grpc.Addr() }

// SetUnavailable starts or ends an outage of the API. Tasks go on.
func (s *Server) SetUnavailable(unavailable bool) { s.grpc.SetUnavailable(unavailable) }

// Close kills the running tasks and stops the server.
func (s *Server) Close() error {
	s.stop() // First, since a call can be waiting for room on the disk.
	s.grpc.Close()
	return s.shutDown()
}

func (s *Server) shutDown() error {
	s.stop()
	s.drivers.Wait()
	return s.db.close()
}

func (s *Server) workDir() string { return filepath.Join(s.opts.Dir, "work") }

func (s *Server) resume() error {
	unfinished, err := s.db.unfinished()
	if err != nil {
		return fmt.Errorf("read the unfinished Batch jobs: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range unfinished {
		s.launch(job)
	}
	return nil
}

// launch drives a stored job to its end. The caller holds s.mu.
func (s *Server) launch(job *batchpb.Job) {
	ctx, cancel := context.WithCancel(s.running)
	j := &liveJob{server: s, job: job, spec: job.GetTaskGroups()[0], cancel: cancel, allArrived: make(chan struct{})}
	s.live[job.GetName()] = j
	s.drivers.Go(func() {
		defer cancel()
		if err := j.drive(ctx); err != nil {
			s.opts.Log.Error("local Batch cannot go on with a job", "job", job.GetName(), "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.live, job.GetName())
	})
}
