#!/bin/sh
# Gets the command in both ways that a user does, and runs a job with each outside the checkout.
set -eu
cd "$(dirname "$0")/.."
repository=$PWD module=$(go list -m) os=$(go env GOOS) arch=$(go env GOARCH)
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

runs_a_job() {
	scripts/demo.sh "$1" >"$dir/demo.log" 2>&1 || { cat "$dir/demo.log" >&2; exit 1; }
	echo "ok  $2 runs a job"
}

# runs_the_agent COMMAND HOW CACHE: the cache is where the command would keep an agent that it built.
runs_the_agent() (
	unset CHUTE_PROJECT CHUTE_CONFIG
	GOCACHE=$(go env GOCACHE)
	export GOCACHE XDG_CACHE_HOME="$3"
	cd "$(mktemp -d "$dir/work.XXXXXX")"
	"$1" dev >dev.log 2>&1 &
	dev=$!
	trap 'kill "$dev"; wait "$dev"' EXIT
	until [ -s .chute/env ]; do
		kill -0 "$dev" || { cat dev.log >&2; exit 1; }
		sleep 0.1
	done
	# shellcheck disable=SC2016
	"$1" run --image alpine --staging copy --output 'OUT=gs://chute-results/*.txt' --script 'echo hi >"${OUT%/*}/a.txt"' \
		>run.log 2>&1 || { cat run.log >&2; exit 1; }
	grep -qx hi .chute/buckets/chute-results/a.txt
	echo "ok  $2 runs the agent"
)

# Git is sent to this checkout's last commit, and may use no network protocol.
git init --quiet --bare --initial-branch main "$dir/origin"
git -C "$dir/origin" fetch --quiet --update-shallow "$repository" HEAD:refs/heads/main
commit=$(git -C "$dir/origin" rev-parse main)
(
	cd "$dir"
	export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$dir/origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
	GOBIN=$dir/installed GONOPROXY=$module GONOSUMDB=$module go install "$module/cmd/chute@$commit"
)
runs_a_job "$dir/installed/chute" "go install"
runs_the_agent "$dir/installed/chute" "go install" "$dir/cache"

scripts/dist.sh "$dir/dist" "$os/$arch" "$@" >/dev/null
tar -xzf "$dir/dist/chute-$os-$arch.tar.gz" -C "$dir"
runs_a_job "$dir/chute" "the archive for $os/$arch"
runs_the_agent "$dir/chute" "the archive for $os/$arch" "$dir/unused"
[ ! -e "$dir/unused/chute" ] || { echo "the archive's command built an agent, and did not use its own" >&2; exit 1; }

for platform; do
	tar -xzf "$dir/dist/chute-${platform%/*}-${platform#*/}.tar.gz" -C "$dir"
	go version -m "$dir/chute" | grep -q "GOOS=${platform%/*}"
	go version -m "$dir/chute-agent-${platform%/*}-${platform#*/}" | grep -q "GOOS=${platform%/*}"
	echo "ok  the archive for $platform holds programs for it, which cannot run here"
done
