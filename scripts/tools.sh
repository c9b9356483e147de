#!/bin/sh
# Installs the pinned development tools, and links their programs into .tools/bin.
set -eu
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
mkdir -p "$tools/bin"

# conda PACKAGE VERSION PROGRAM...
# Each version has its own prefix, so a new pin installs afresh and only the named programs reach PATH.
conda() {
	prefix=$tools/$1-$2
	[ -x "$prefix/bin/$3" ] || micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1=$2"
	shift 2
	for program; do
		ln -sf "$prefix/bin/$program" "$tools/bin/$program"
	done
}

# provider NAME VERSION
# conda-forge files a provider under Terraform's registry, and OpenTofu looks under its own.
provider() {
	prefix=$tools/terraform-provider-$1-$2
	[ -d "$prefix/plugins" ] || micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "terraform-provider-$1=$2"
	mirror=$tools/providers/registry.opentofu.org/hashicorp/$1
	[ -d "$mirror/$2" ] && return
	# Hard links, since OpenTofu follows no symbolic link at this depth.
	mkdir -p "$mirror"
	cp -Rl "$prefix/plugins/registry.terraform.io/hashicorp/$1/$2" "$mirror/"
}

# go_program PROGRAM MODULE VERSION
# A Go program records the version of its module, so one that has it is not built again.
go_program() {
	built=$(go version -m "$tools/bin/$1" 2>/dev/null | awk '$1 == "mod" { print $2 "@" $3 }')
	[ "$built" = "$2@$3" ] || GOBIN=$tools/bin go install "$2@$3"
}

# python_tools PIN...
# These import each other, so they share a prefix. It is named by the pins, so that a new one installs afresh.
python_tools() {
	prefix=$tools/python-$(echo "$*" | cksum | cut -d ' ' -f 1)
	[ -x "$prefix/bin/pytest" ] || micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
	for program in hatchling mypy pytest ruff; do
		ln -sf "$prefix/bin/$program" "$tools/bin/$program"
	done
}

# The oldest Python that the package supports.
python_tools python=3.10 hatchling=1.32.0 mypy=1.20.0 pytest=9.1.1 ruff=0.16.9
conda golangci-lint 2.12.2 golangci-lint
conda opentofu 1.11.5 tofu
conda tflint 0.62.1 tflint
provider google 7.33.0
provider kubernetes 3.1.0
# gcsfuse runs only on Linux.
if [ "$(uname)" = Linux ]; then
	go_program gcsfuse github.com/googlecloudplatform/gcsfuse/v3 v3.10.0
fi
