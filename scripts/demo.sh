#!/bin/sh
# Runs examples/packed through a throwaway `chute dev`. Usage: demo.sh PATH-TO-CHUTE
set -eu
chute=$(cd "$(dirname "${1:?usage: demo.sh PATH-TO-CHUTE}")" && pwd)/$(basename "$1")
example=$(cd "$(dirname "$0")/../examples/packed" && pwd)

# The user's own settings must not lead the demo to another installation.
for name in $(env | sed -n 's/^\(CHUTE_[A-Z_]*\)=.*/\1/p'); do
	unset "$name"
done

dir=$(mktemp -d)
dev=
stop() {
	if [ -n "$dev" ]; then
		kill "$dev" 2>/dev/null || true
		wait "$dev" || true
	fi
	rm -rf "$dir"
}
trap stop EXIT
trap 'exit 130' HUP INT PIPE TERM
cd "$dir"

step() { printf '\n== %s\n' "$1"; }

# await FILE waits up to a minute for `chute dev` to write it.
await() {
	tries=600
	until [ -s "$1" ]; do
		tries=$((tries - 1))
		if [ "$tries" = 0 ] || ! kill -0 "$dev" 2>/dev/null; then
			echo "chute dev did not write $1. It said:" >&2
			cat dev.log >&2
			exit 1
		fi
		sleep 0.1
	done
}

step "Start chute dev in a temporary folder"
"$chute" dev --config "$example/chute.yaml" >dev.log 2>&1 &
dev=$!
await .chute/env
# shellcheck source=/dev/null
. ./.chute/env
echo "Ready. Tasks run as processes on this machine, so the job's image is not pulled."

step "Upload three notes, and wait for their jobs"
"$chute" drop "$example"/notes/*.txt gs://chute-inbox/notes/ --wait --timeout 5m >/dev/null

step "The jobs: chute list"
"$chute" list

step "One of their completion events"
await .chute/events.jsonl
head -n 1 .chute/events.jsonl

step "Their outputs, in gs://chute-results/"
cd .chute/buckets/chute-results
grep . counts/*
