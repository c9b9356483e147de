// Package localfirestore stands in for Firestore in native mode: a gRPC server
// for the calls that Chute makes, on a bbolt file.
//
// It keeps Firestore's preconditions and limits, and answers only the queries
// that the given indexes serve. A commit is on disk before it is answered. Any
// project and database exist, and each has its own documents. Transactions,
// transforms, listeners, reads of the past and the filters "or", "!=" and
// "not-in" answer Unimplemented.
package localfirestore

import (
	"errors"
	"fmt"
	"sync"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/local/loopback"
)

// Counts are the operations that Firestore would bill. A missing document and
// an empty query are one read each, and a count is one for each 1,000 entries.
type Counts struct{ Reads, Writes, Deletes int64 }

// Server is a running Firestore stand-in.
type Server struct {
	db    *database
	grpc  *loopback.GRPCServer
	close func() error
}

// Start opens or creates the file at path, and serves it on the given loopback port if that is free, and otherwise on any.
// indexes is the content of a firestore.indexes.json.
func Start(port int, path string, indexes []byte) (*Server, error) {
	schema, err := parseSchema(indexes)
	if err != nil {
		return nil, fmt.Errorf("read the Firestore indexes: %w", err)
	}
	db, err := openDatabase(path, schema)
	if err != nil {
		return nil, fmt.Errorf("start local Firestore: %w", err)
	}
	s := &Server{db: db}
	s.grpc, err = loopback.ServeGRPC(
		port,
		func(g *grpc.Server) { firestorepb.RegisterFirestoreServer(g, &service{db: db}) },
		grpc.MaxRecvMsgSize(2*maxRequestBytes), // Past the limit, so that the refusal is Firestore's.
	)
	if err != nil {
		closeErr := db.close()
		return nil, errors.Join(err, closeErr)
	}
	s.close = sync.OnceValue(func() error {
		s.grpc.Close()
		return db.close()
	})
	return s, nil
}

// Addr returns the server's host:port, the value for FIRESTORE_EMULATOR_HOST.
func (s *Server) Addr() string { return s.grpc.Addr() }

// Close stops the server and releases the file. It may be called again.
func (s *Server) Close() error { return s.close() }

// Counts returns the operations since Start, in all databases.
func (s *Server) Counts() Counts {
	return Counts{Reads: s.db.reads.Load(), Writes: s.db.writes.Load(), Deletes: s.db.deletes.Load()}
}

// ObserveWrites calls observe with the name of each document that is written or deleted from now on. Calls may overlap.
func (s *Server) ObserveWrites(observe func(document string)) { s.db.observer.Store(&observe) }

// SetUnavailable starts or ends an outage, in which calls fail with
// Unavailable. Google's client retries most of them until its context ends.
func (s *Server) SetUnavailable(unavailable bool) { s.grpc.SetUnavailable(unavailable) }

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func unimplemented(what string) error {
	return status.Errorf(codes.Unimplemented, "local Firestore does not implement %s", what)
}
