version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocyclo:
      min-complexity: 20
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        decisions-do-no-io:
          files:
            - "**/internal/job/*.go"
            - "**/internal/spec/document/*.go"
            - "**/internal/spec/request/*.go"
            - "**/internal/spec/config/*.go"
            - "**/internal/spec/catalog/*.go"
            - "**/internal/spec/rule/*.go"
            - "**/internal/spec/resolve/*.go"
            - "**/internal/job/quota/*.go"
            - "**/internal/spec/pattern/*.go"
            - "**/internal/spec/policy/*.go"
            - "**/internal/backend/gke/nodefit/*.go"
          deny:
            - {pkg: cloud.google.com/go, desc: packages that decide import no cloud client}
            - {pkg: google.golang.org/api, desc: packages that decide import no cloud client}
            - {pkg: k8s.io/client-go, desc: packages that decide import no cloud client}
        edges-hand-out-job-ids:
          files:
            - "**/internal/backend/**"
            - "**/internal/job/quota/**"
            - "**/internal/control/admission/**"
            - "**/internal/control/watch/**"
            - "**/internal/gcp/store/**"
            - "!$test"
          deny:
            - {pkg: github.com/chutejobs/chute/internal/control/reconcile, desc: watchers and admitters hand out job ids}
        stand-ins-stay-local:
          files:
            - "!**/internal/local/**"
            - "!**/internal/ui/cli/**"
            - "!**/test/**"
            - "!$test"
          deny:
            - {pkg: github.com/chutejobs/chute/internal/local, desc: no stand-in is linked into the deployed functions}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines: {max-len: 130, tab-len: 4, reformat-tags: false}
