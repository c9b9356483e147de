// Package locallogging stands in for Cloud Logging. It keeps the output of
// local Batch tasks on disk and serves it through ListLogEntries.
//
// A line is cut at 64 KiB, and a job keeps its newest 8 to 16 MiB of entries.
// The log says so where either happens.
// Other calls, and filters beyond a conjunction of logName, labels.job_uid,
// labels.task_id and timestamp, answer Unimplemented.
package locallogging

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/local/loopback"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
	// tokenFormat holds a query's cursor and emptyPages.
	tokenFormat = "%d-%d"
)

var projectName = regexp.MustCompile(`^projects/[^/]+$`)

// A Server is a running Cloud Logging stand-in.
type Server struct {
	grpc  *loopback.GRPCServer
	store *store
	lag   *atomic.Pointer[Lag]
}

// Lag is how far the server falls behind, as Cloud Logging can. The zero value is not at all.
type Lag struct {
	// Delay is how old an entry must be before it can be read.
	Delay time.Duration
	// EmptyPages is how many pages with only a next-page token come before each page of a search.
	EmptyPages int
}

// SetLag applies to every later call, and to the entries that are already written.
func (s *Server) SetLag(lag Lag) { s.lag.Store(&lag) }

// Start serves the logs kept in dir, on the given loopback port if that is free, and otherwise on any.
func Start(port int, dir string) (*Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("starting local logging: %w", err)
	}
	logs := &store{dir: dir, unwritten: map[string]*backlog{}}
	lag := new(atomic.Pointer[Lag])
	lag.Store(&Lag{})
	server, err := loopback.ServeGRPC(port, func(g *grpc.Server) {
		loggingpb.RegisterLoggingServiceV2Server(g, &service{store: logs, lag: lag})
	})
	if err != nil {
		return nil, fmt.Errorf("starting local logging: %w", err)
	}
	return &Server{grpc: server, store: logs, lag: lag}, nil
}

// Addr returns the host and port of the gRPC service.
func (s *Server) Addr() string { return s.grpc.Addr() }

// Close stops serving. The logs stay on disk.
func (s *Server) Close() error {
	s.grpc.Close()
	return s.store.close()
}

type service struct {
	loggingpb.UnimplementedLoggingServiceV2Server
	store *store
	lag   *atomic.Pointer[Lag]
}

func (s *service) ListLogEntries(
	_ context.Context,
	req *loggingpb.ListLogEntriesRequest,
) (*loggingpb.ListLogEntriesResponse, error) {
	q, err := parseQuery(req)
	if err != nil {
		return nil, err
	}
	lag := s.lag.Load()
	if q.emptyPages < lag.EmptyPages {
		return &loggingpb.ListLogEntriesResponse{NextPageToken: fmt.Sprintf(tokenFormat, q.cursor, q.emptyPages+1)}, nil
	}
	records, err := s.store.read(q.filter.jobUID())
	if err != nil {
		return nil, status.Errorf(codes.Internal, "reading logs: %v", err)
	}
	if q.descending {
		slices.Reverse(records)
	}
	page := &loggingpb.ListLogEntriesResponse{}
	for _, r := range records {
		if q.alreadyServed(r) || lag.Delay > 0 && time.Since(time.Unix(0, r.nanos)) < lag.Delay {
			continue
		}
		entry, whole := r.entry()
		if !whole || !q.selects(entry) {
			continue
		}
		if len(page.Entries) == q.pageSize {
			last := page.Entries[q.pageSize-1].GetTimestamp().AsTime()
			page.NextPageToken = fmt.Sprintf(tokenFormat, last.UnixNano(), 0)
			break
		}
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}

// A query is a checked ListLogEntriesRequest.
type query struct {
	projects   []string
	filter     filter
	descending bool
	pageSize   int
	cursor     int64 // the time of the last entry served, or zero
	emptyPages int   // how many were served since that entry
}

func parseQuery(req *loggingpb.ListLogEntriesRequest) (query, error) {
	q := query{projects: req.GetResourceNames(), pageSize: defaultPageSize}
	if len(q.projects) == 0 {
		return q, status.Error(codes.InvalidArgument, "resource_names is required")
	}
	for _, name := range q.projects {
		if !projectName.MatchString(name) {
			return q, status.Errorf(codes.Unimplemented, "local logging reads only projects/PROJECT, not %q", name)
		}
	}
	switch req.GetOrderBy() {
	case "", "timestamp asc":
	case "timestamp desc":
		q.descending = true
	default:
		return q, status.Errorf(codes.InvalidArgument, `order_by must be "timestamp asc" or "timestamp desc", not %q`,
			req.GetOrderBy())
	}
	if size := int(req.GetPageSize()); size < 0 || size > maxPageSize {
		return q, status.Errorf(codes.InvalidArgument, "page_size must be between 0 and %d", maxPageSize)
	} else if size > 0 {
		q.pageSize = size
	}
	var err error
	if token := req.GetPageToken(); token != "" {
		if _, err := fmt.Sscanf(token, tokenFormat, &q.cursor, &q.emptyPages); err != nil {
			return q, status.Error(codes.InvalidArgument, "page_token is not valid")
		}
	}
	q.filter, err = parseFilter(req.GetFilter())
	return q, err
}

func (q query) alreadyServed(r record) bool {
	if q.descending {
		return q.cursor != 0 && r.nanos >= q.cursor
	}
	return r.nanos <= q.cursor
}

func (q query) selects(entry *loggingpb.LogEntry) bool {
	project, _, _ := strings.Cut(entry.GetLogName(), "/logs/")
	return slices.Contains(q.projects, project) && q.filter.matches(entry)
}
