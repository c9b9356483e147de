#!/bin/sh
# Builds the agent for each platform. Usage: agents.sh FOLDER OS/ARCH...
set -eu
out=${1:?usage: agents.sh FOLDER OS/ARCH...}
shift
# Without paths or a commit in it, the program and so its name in the work bucket change only with its code.
for platform in $(printf '%s\n' "$@" | sort -u); do
	os=${platform%/*} arch=${platform#*/}
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -ldflags='-s -w' \
		-o "$out/chute-agent-$os-$arch" ./cmd/chute-agent
done
