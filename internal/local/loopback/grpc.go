package loopback

import (
	"context"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// GRPCGuard is Guard for a gRPC server. A refused call gets PermissionDenied.
func GRPCGuard() []grpc.ServerOption { return checkEachCall(checkCall) }

func checkEachCall(check func(context.Context) error) []grpc.ServerOption {
	unary := func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if err := check(ctx); err != nil {
			return nil, err
		}
		return next(ctx, req)
	}
	streaming := func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		if err := check(stream.Context()); err != nil {
			return err
		}
		return next(service, stream)
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(unary), grpc.ChainStreamInterceptor(streaming)}
}

func checkCall(ctx context.Context) error {
	md, _ := metadata.FromIncomingContext(ctx)
	var host string
	if authority := md.Get(":authority"); len(authority) == 1 {
		host = authority[0]
	}
	if err := checkCaller(host, md.Get("origin"), md.Get("sec-fetch-site")); err != nil {
		return status.Error(codes.PermissionDenied, err.Error())
	}
	return nil
}

// GRPCServer is a running gRPC server on loopback, behind the guard.
type GRPCServer struct {
	server  *grpc.Server
	addr    string
	stopped chan struct{}

	unavailable atomic.Bool
}

// ServeGRPC serves the services that register adds, on the given port if that is free, and otherwise on any.
// The guard runs before the interceptors that opts chains.
func ServeGRPC(port int, register func(*grpc.Server), opts ...grpc.ServerOption) (*GRPCServer, error) {
	listener, err := ListenAt(port)
	if err != nil {
		return nil, err
	}
	s := &GRPCServer{addr: listener.Addr().String(), stopped: make(chan struct{})}
	options := slices.Concat(GRPCGuard(), checkEachCall(s.checkAvailable), opts)
	// Workers keep their stacks, which a new goroutine for each call would have to grow again.
	const workers = 32
	s.server = grpc.NewServer(append(options, grpc.WaitForHandlers(true), grpc.NumStreamWorkers(workers))...)
	register(s.server)
	go func() {
		defer close(s.stopped)
		_ = s.server.Serve(listener) // Ends with the listener, which only Close closes.
	}()
	return s, nil
}

// Addr returns the server's host:port.
func (s *GRPCServer) Addr() string { return s.addr }

// SetUnavailable starts or ends an outage, in which new calls fail with Unavailable.
func (s *GRPCServer) SetUnavailable(unavailable bool) { s.unavailable.Store(unavailable) }

func (s *GRPCServer) checkAvailable(context.Context) error {
	if s.unavailable.Load() {
		return status.Error(codes.Unavailable, "the local service is set to be unavailable")
	}
	return nil
}

// Close cancels the calls in progress and waits for their handlers to return.
func (s *GRPCServer) Close() {
	s.server.Stop()
	<-s.stopped
}
