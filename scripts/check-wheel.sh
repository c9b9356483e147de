#!/bin/sh
# Installs this machine's wheel outside the checkout, and runs a function with neither Go nor another chute at hand.
set -eu
cd "$(dirname "$0")/.."
dir=$(mktemp -d)
dev=
trap '[ -z "$dev" ] || { kill "$dev"; wait "$dev"; }; rm -rf "$dir"' EXIT

scripts/wheel.sh "$dir" "$(go env GOOS)/$(go env GOARCH)" >/dev/null
# The Python that runs hatchling has venv and pip, which a system's may lack.
"$(dirname "$(realpath "$(command -v hatchling)")")/python" -m venv "$dir/venv"
"$dir/venv/bin/pip" install --quiet --no-index --disable-pip-version-check "$dir"/*.whl
ls "$dir"/venv/lib/python3.*/site-packages/chute/py.typed >/dev/null

mkdir "$dir/project"
cd "$dir/project"
cat >main.py <<'PYTHON'
import chute


@chute.function
def square(n):
    return n * n


assert list(square.map([2, 3], pack=True)) == [4, 9]
assert chute.submit({"image": "alpine", "script": "echo hi"}).wait().state == "Succeeded"
PYTHON
env -i HOME="$dir" PATH="$dir/venv/bin:/usr/bin:/bin" chute dev >"$dir/dev.log" 2>&1 &
dev=$!
until [ -s .chute/env ]; do
	kill -0 "$dev" || { cat "$dir/dev.log" >&2; exit 1; }
	sleep 0.1
done
env -i HOME="$dir" PATH=/usr/bin:/bin "$dir/venv/bin/python" main.py
[ ! -e "$dir/.cache/chute" ] || { echo "the wheel's command built an agent, and did not use its own" >&2; exit 1; }
echo "ok  the wheel runs a function"
