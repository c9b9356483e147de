#!/bin/sh
# Runs `go build` as for a release. Usage: compile.sh OS/ARCH ARGUMENT...
# The command and the agent get the same flags, so what they share is compiled once.
# The tags leave out gRPC's tracing page and xDS, which only Cloud Storage's gRPC transport needs.
set -eu
platform=${1:?usage: compile.sh OS/ARCH ARGUMENT...}
shift
export CGO_ENABLED=0 GOOS="${platform%/*}" GOARCH="${platform#*/}"
exec go build -trimpath -ldflags='-s -w' -tags disable_grpc_modules,grpcnotrace "$@"
