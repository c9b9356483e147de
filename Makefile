# Tools that .ci/run installs win over the machine's own.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

PKG ?= ./...
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: help build demo tools cluster test test-python bench soak lint lint-python generate package deploy destroy dist wheel
.PHONY: check-infra check-install fuzz

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/chute, and the agent beside it
	scripts/compile.sh $$(go env GOOS)/$$(go env GOARCH) -o bin/chute ./cmd/chute
	scripts/agents.sh bin linux/$$(go env GOARCH) $$(go env GOOS)/$$(go env GOARCH)

demo: build ## Run a job for each of three files, from upload to completion event, on this machine
	@scripts/demo.sh bin/chute

tools: ## Install the programs of the test cluster into .tools; needs micromamba
	@test/cluster/install.sh

cluster: tools ## Run a Kubernetes control plane on this machine, for `chute dev` to use
	@go run ./test/cluster/up

# -race also checks every unsafe pointer. Chute has none, so that time would go to its libraries alone.
race := -race -gcflags=all=-d=checkptr=0

test: ## Run the tests and list those skipped; RACE=1 adds the race detector, PKG= narrows
	@test/cluster/install.sh || echo "The test cluster is not installed, so the tests that need it cannot run." >&2
	@# Tests build the agent when they first need it. From an empty cache that takes longer than they wait.
	@scripts/agents.sh .tools/agents linux/$$(go env GOARCH) $$(go env GOOS)/$$(go env GOARCH)
	GORACE=atexit_sleep_ms=0 go run ./scripts/testreport -shuffle=on -timeout=20m $(if $(filter 1,$(RACE)),$(race)) $(PKG)
	@$(if $(filter ./...,$(PKG)),$(MAKE) --no-print-directory test-python)

# $(call if-installed,PROGRAM,COMMAND) runs a command. Without its program it says so, which under CI is a failure.
if-installed = if command -v $(1) >/dev/null; then $(2); \
	else echo "Skipped $(1), which is missing: see docs/contributing.md" >&2; [ "$$CI" != true ]; fi

test-python: build ## Run the Python package's tests against `chute dev`; PYTEST= adds flags
	@$(call if-installed,pytest,PATH="$(CURDIR)/bin:$$PATH" pytest python -q -rs $(PYTEST))

bench: tools ## Measure Chute against its targets, and write bench.json; BENCH= narrows
	go test ./test/bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 1h -out '$(CURDIR)/bench.json'

soak: tools ## Try to lose or double a job, at a far larger size than the tests do
	GOGC=800 go test ./test/sim -count 1 -timeout 3h -run TestPromises -seeds 250000
	GOGC=800 go test ./test/sim -count 1 -timeout 1h -run 'Crash|Packers' -crashes 0 -seeds 10000
	go test ./test/compat -count 1 -timeout 1h -v -tags release -run FirstRelease
	go test ./test/soak -count 1 -timeout 1h -v -jobs 10000
	go test ./test/queues -count 1 -timeout 1h -v -run Backlog -backlog 2000
	go test ./test/rules -count 1 -timeout 1h -run BackfillingTwice -objects 10000
	$(MAKE) test-python PYTEST='-s -k packed_map --calls 1000'

fuzz: ## Run each fuzz target for FUZZTIME=, by default 30s; PKG= narrows
	@for dir in $$(go list -f '{{.Dir}}' $(PKG)); do \
		for target in $$(grep -hos '^func Fuzz[[:alnum:]]*' "$$dir"/*_test.go | cut -c6-); do \
			echo $$target; go test "$$dir" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(or $(FUZZTIME),30s) || exit; \
		done; \
	done

lint: lint-python ## Run the linters, and check that go.mod is tidy
	@command -v golangci-lint >/dev/null || { echo "golangci-lint is missing: see docs/contributing.md" >&2; exit 1; }
	env golangci-lint run $(PKG)
	go mod tidy -diff

lint-python: ## Run ruff on all Python, and mypy on all but the tests
	@$(call if-installed,ruff,ruff check && ruff format --check)
	@$(call if-installed,mypy,mypy --strict python/src python/hatch_build.py examples/sweep/trainer)

generate: ## Write the JSON Schemas again from the code
	go generate ./...

package: ## Build dist/functions.zip, the functions' source archive, and the agent beside it
	go run ./scripts/package dist/functions.zip
	scripts/agents.sh dist linux/amd64 linux/arm64

deploy: build package ## Deploy to PROJECT= and run a job there; see docs/deploying.md
	@scripts/deploy.sh

destroy: build package ## Remove the installation from PROJECT=
	@scripts/deploy.sh destroy

dist: ## Build archives of the command in dist/; PLATFORMS= narrows
	@scripts/dist.sh dist $(PLATFORMS)

wheel: ## Build the Python package's wheels, which hold the command, in dist/; PLATFORMS= narrows
	@scripts/wheel.sh dist $(PLATFORMS)

check-infra: ## Validate, lint and test the Terraform offline; needs scripts/tools.sh
	@scripts/check-infra.sh

check-install: ## Check that `go install`, a release archive and a wheel each give a working command
	@scripts/check-install.sh darwin/arm64
	@scripts/check-wheel.sh
