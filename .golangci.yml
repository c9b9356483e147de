version: "2"

run:
  build-tags: [release]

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
        api-stands-alone:
          files:
            - "**/api/*.go"
            - "!$test"
          deny:
            - {pkg: cloud.google.com/go, desc: api imports no cloud client}
            - {pkg: google.golang.org/api, desc: api imports no cloud client}
            - {pkg: k8s.io, desc: api imports no cloud client}
            - {pkg: github.com/chutejobs/chute/internal/job, desc: api depends on nothing that uses it}
            - {pkg: github.com/chutejobs/chute/internal/control, desc: api depends on nothing that uses it}
            - {pkg: github.com/chutejobs/chute/internal/backend, desc: api depends on nothing that uses it}
            - {pkg: github.com/chutejobs/chute/internal/gcp, desc: api depends on nothing that uses it}
            - {pkg: github.com/chutejobs/chute/internal/ui, desc: api depends on nothing that uses it}
        client-is-light:
          files:
            - "**/client/*.go"
            - "!$test"
          deny:
            - {pkg: k8s.io, desc: client links no Kubernetes code}
            - {pkg: sigs.k8s.io, desc: client links no Kubernetes code}
            - {pkg: github.com/chutejobs/chute/internal/backend/drivers, desc: this links the Kubernetes client}
            - {pkg: github.com/chutejobs/chute/internal/app, desc: this links the Kubernetes client}
        decisions-do-no-io:
          files:
            - "**/internal/job/**"
            - "**/internal/spec/**"
            - "**/internal/backend/gke/nodefit/**"
          deny:
            - {pkg: cloud.google.com/go, desc: packages that decide import no cloud client}
            - {pkg: google.golang.org/api, desc: packages that decide import no cloud client}
            - {pkg: k8s.io/client-go, desc: packages that decide import no cloud client}
        job-and-spec-come-first:
          files:
            - "**/internal/job/**"
            - "**/internal/spec/**"
            - "!$test"
          deny:
            - {pkg: github.com/chutejobs/chute/internal/control, desc: job and spec depend on nothing that uses them}
            - {pkg: github.com/chutejobs/chute/internal/backend, desc: job and spec depend on nothing that uses them}
            - {pkg: github.com/chutejobs/chute/internal/gcp, desc: job and spec depend on nothing that uses them}
            - {pkg: github.com/chutejobs/chute/internal/ui, desc: job and spec depend on nothing that uses them}
            - {pkg: github.com/chutejobs/chute/internal/ops, desc: job and spec depend on nothing that uses them}
            - {pkg: github.com/chutejobs/chute/internal/app, desc: job and spec depend on nothing that uses them}
            - {pkg: github.com/chutejobs/chute/client, desc: job and spec depend on nothing that uses them}
        control-knows-no-driver:
          files:
            - "**/internal/control/**"
            - "!$test"
          deny:
            - {pkg: github.com/chutejobs/chute/internal/backend/drivers, desc: control uses the interfaces of package backend}
            - {pkg: github.com/chutejobs/chute/internal/ui, desc: control does not depend on its callers}
            - {pkg: github.com/chutejobs/chute/internal/ops, desc: control does not depend on its callers}
            - {pkg: github.com/chutejobs/chute/internal/app, desc: control does not depend on its callers}
        only-wiring-names-a-backend:
          files:
            - "!**/internal/backend/batch/**"
            - "!**/internal/backend/gke/**"
            - "!**/internal/backend/drivers/**"
            - "!**/functions/watchbatch.go"
            - "!**/schemas/**"
            - "!**/test/**"
            - "!$test"
          deny:
            - {pkg: github.com/chutejobs/chute/internal/backend/batch, desc: use the interfaces of package backend}
            - {pkg: github.com/chutejobs/chute/internal/backend/gke, desc: use the interfaces of package backend}
        edges-hand-out-job-ids:
          files:
            - "**/internal/backend/**"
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
