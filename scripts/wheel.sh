#!/bin/sh
# Builds the Python package's wheel for each platform, with the command and its agents. Usage: wheel.sh FOLDER OS/ARCH...
set -eu
out=${1:?usage: wheel.sh FOLDER OS/ARCH...}
shift
command -v hatchling >/dev/null || { echo "hatchling is missing: see docs/contributing.md" >&2; exit 1; }
mkdir -p "$out"
out=$(cd "$out" && pwd)
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for platform; do
	programs=$stage/$platform
	mkdir -p "$programs"
	scripts/dist.sh "$stage" "$platform" >/dev/null
	tar -xzf "$stage/chute-${platform%/*}-${platform#*/}.tar.gz" -C "$programs" --exclude README.md
	(cd python && CHUTE_WHEEL_PROGRAMS=$programs CHUTE_WHEEL_PLATFORM=$platform hatchling build --target wheel --directory "$out")
done
