#!/bin/sh
# Builds the agent for each platform. Usage: agents.sh FOLDER OS/ARCH...
set -eu
out=${1:?usage: agents.sh FOLDER OS/ARCH...}
shift
# Without paths or a commit in it, the program and so its name in the work bucket change only with its code.
for platform in $(printf '%s\n' "$@" | sort -u); do
	"$(dirname "$0")/compile.sh" "$platform" -buildvcs=false -o "$out/chute-agent-${platform%/*}-${platform#*/}" ./cmd/chute-agent
done
