#!/bin/sh
# Builds an archive of the command for each platform. Usage: dist.sh FOLDER OS/ARCH...
set -eu
out=${1:?usage: dist.sh FOLDER OS/ARCH...}
shift
mkdir -p "$out"
out=$(cd "$out" && pwd)
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp README.md "$stage"
for platform; do
	os=${platform%/*} arch=${platform#*/}
	scripts/compile.sh "$platform" -o "$stage/chute" ./cmd/chute
	# `chute dev` runs the agent as a process, or in a Linux container.
	scripts/agents.sh "$stage" "$platform" "linux/$arch"
	(cd "$stage" && tar -czf "$out/chute-$os-$arch.tar.gz" chute chute-agent-* README.md && rm chute-agent-*)
	echo "$out/chute-$os-$arch.tar.gz"
done
cd "$out"
if command -v sha256sum >/dev/null; then sha256sum chute-*.tar.gz; else shasum -a 256 chute-*.tar.gz; fi >SHA256SUMS
