# Tests, packages, deploys and smoke-tests an installation. docs/deploying.md says how to set it up.
substitutions:
  _CONFIG: chute.yaml
  _REGION: us-central1
  _VARS: ""
  _INBOX: ""
  _SMOKE_IMAGE: docker.io/library/busybox:1.37

steps:
  - id: test
    name: golang:1.26
    script: make test

  - id: package
    name: golang:1.26
    script: CGO_ENABLED=0 make build package

  - id: opentofu
    name: ghcr.io/opentofu/opentofu:1.11.5
    entrypoint: cp
    args: [/usr/local/bin/tofu, bin/tofu]

  - id: deploy
    name: gcr.io/google.com/cloudsdktool/google-cloud-cli:slim
    script: TF=$PWD/bin/tofu APPROVE=1 SMOKE=0 scripts/deploy.sh

  - id: smoke
    name: golang:1.26
    script: |
      installation=$(bin/chute check "$CONFIG" --project "$PROJECT" --inbox "$INBOX") &&
        bin/chute doctor --project "$PROJECT" --installation "$installation" --patience 7m --smoke --image "$SMOKE_IMAGE"

# It runs on the default machine, since a new project often has no quota for a larger one.
timeout: 14400s
options:
  logging: CLOUD_LOGGING_ONLY
  env:
    - PROJECT=$PROJECT_ID
    - CONFIG=${_CONFIG}
    - REGION=${_REGION}
    - VARS=${_VARS}
    - INBOX=${_INBOX}
    - SMOKE_IMAGE=${_SMOKE_IMAGE}
    # The steps share these caches.
    - GOMODCACHE=/cache/modules
    - GOCACHE=/cache/build
  volumes:
    - {name: cache, path: /cache}
