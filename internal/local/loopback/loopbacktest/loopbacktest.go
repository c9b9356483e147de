// Package loopbacktest checks that a server of local mode stands behind the guard.
package loopbacktest

import (
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

// CheckGRPC fails the test unless the server at addr refuses a unary method,
// given by its full name, to a foreign host and to a foreign origin.
func CheckGRPC(tb testing.TB, addr, method string) {
	tb.Helper()
	for _, caller := range []struct {
		host   string
		header metadata.MD
	}{
		{"example.com", nil},
		{addr, metadata.Pairs("origin", "https://example.com")},
	} {
		conn, err := grpc.NewClient(
			addr,
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithAuthority(caller.host),
		)
		if err != nil {
			tb.Fatal(err)
		}
		err = conn.Invoke(metadata.NewOutgoingContext(tb.Context(), caller.header), method, &emptypb.Empty{}, &emptypb.Empty{})
		_ = conn.Close()
		if status.Code(err) != codes.PermissionDenied {
			tb.Errorf("%s for %+v: %v, want PermissionDenied", method, caller, err)
		}
	}
}
