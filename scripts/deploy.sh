#!/bin/sh
# Deploys what `make build package` has left. Usage: deploy.sh [apply|plan|destroy]
# docs/deploying.md lists its variables.
set -eu
cd "$(dirname "$0")/.."

fail() { echo "deploy: $1" >&2; exit 1; }
absolute() { case $1 in /*) echo "$1" ;; *) echo "$PWD/$1" ;; esac; }
saved_state() { "$tf" -chdir=infra/root state pull 2>/dev/null || true; }

[ -n "${PROJECT:-}" ] || fail "name the Google Cloud project: make deploy PROJECT=ID"
action=${1:-apply} region=${REGION:-us-central1}
case $action in apply | plan | destroy) ;; *) fail "$action is not apply, plan or destroy" ;; esac
tf=${TF:-$(command -v tofu || command -v terraform)} || fail "install OpenTofu or Terraform"
command -v gcloud >/dev/null || fail "install gcloud"
[ -z "${VARS:-}" ] || [ -f "$VARS" ] || fail "VARS names $VARS, which is not a file"

config=${CONFIG:-chute.yaml}
if [ -z "${CONFIG:-}" ] && [ ! -e "$config" ]; then
	config=dist/chute.yaml
	echo "There is no chute.yaml, so the installation gets one Batch target in $region and no policy." >&2
	echo "targets: [{name: batch, batch: {region: $region}}]" >"$config"
fi
installation=$(bin/chute check "$config" --project "$PROJECT" --inbox "${INBOX:-}")

# What Terraform needs before it can do the rest.
state=$PROJECT-chute-state
gcloud services enable serviceusage.googleapis.com cloudresourcemanager.googleapis.com storage.googleapis.com --project "$PROJECT"
if ! gcloud storage buckets describe "gs://$state" --project "$PROJECT" >/dev/null 2>&1; then
	gcloud storage buckets create "gs://$state" --project "$PROJECT" --location "$region" --uniform-bucket-level-access --public-access-prevention
	gcloud storage buckets update "gs://$state" --project "$PROJECT" --versioning
fi

set -- -var "project=$PROJECT" -var "region=$region" -var "config_file=$(absolute "$config")" -var "source_archive=$PWD/dist/functions.zip"
[ -z "${INBOX:-}" ] || set -- "$@" -var "inbox=$INBOX"
[ -z "${VARS:-}" ] || set -- -var-file "$(absolute "$VARS")" "$@"
[ "${APPROVE:-}" != 1 ] || [ "$action" = plan ] || set -- "$@" -auto-approve
"$tf" -chdir=infra/root init -reconfigure -backend-config "bucket=$state" -backend-config "prefix=$installation"
if [ "$action" = apply ]; then
	before=$(saved_state)
	if ! "$tf" -chdir=infra/root apply "$@"; then
		# An unchanged state means that the plan was declined or could not be made.
		[ "${APPROVE:-}" = 1 ] || [ "$(saved_state)" != "$before" ] || exit 1
		echo "The apply failed. A new API or grant may not have taken effect yet, so it is tried once more in a minute." >&2
		sleep 60
		"$tf" -chdir=infra/root apply "$@"
	fi
else
	"$tf" -chdir=infra/root "$action" "$@"
fi

if [ "$action" = apply ] && [ "${SMOKE:-1}" != 0 ]; then
	# New grants take some minutes to hold everywhere.
	bin/chute doctor --project "$PROJECT" --installation "$installation" --patience 7m --smoke ${SMOKE_IMAGE:+--image "$SMOKE_IMAGE"}
fi
