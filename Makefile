PKG       ?= ./...
TESTFLAGS ?= -race -count=1 -timeout=30m
ARGS      ?=

SERVERS_RUN := scripts/servers.sh run
# The demo uses the default queue names only on a broker of its own.
DEMO_RUN    := $(if $(ORDERTIMEOUT_TEST_AMQP_URL),,DEMO_PREFIX=ordertimeout) $(SERVERS_RUN)
MODULES     := . $(patsubst %/go.mod,%,$(wildcard scripts/bench/*/go.mod))
SCRIPTS     := .ci/run $(wildcard scripts/*.sh)

# A cache that another checkout has filled names that one's files, and then gives false findings.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

.PHONY: help build demo up test lint bench chaos dist

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile

build: ## Build bin/ordertimeout and bin/demoshop
	go build -o bin/ ./consumer/cmd/ordertimeout ./producer/cmd/demoshop

demo: build ## Place, pay and close orders on private servers, then check the books
	$(DEMO_RUN) scripts/demo.sh

up: build ## Keep a storefront and the dashboard running until Ctrl-C
	$(DEMO_RUN) scripts/up.sh

test: ## Run the tests on real servers (PKG=./producer TESTFLAGS='-run Pay')
	scripts/tools.sh test $(SERVERS_RUN) go test $(TESTFLAGS) $(PKG)

lint: ## Run go vet, golangci-lint and ShellCheck
	set -e; for module in $(MODULES); do (cd $$module; go vet ./...; \
		'$(CURDIR)/scripts/tools.sh' lint golangci-lint run --config '$(CURDIR)/.golangci.yaml' ./...); done
	scripts/tools.sh lint shellcheck --external-sources --check-sourced $(SCRIPTS)

bench: ## Run the benchmark (ARGS=-help)
	$(SERVERS_RUN) go run ./scripts/bench $(ARGS)

chaos: ## Run the binaries under faults and check the books (ARGS=-help)
	go run ./scripts/chaos $(ARGS)

dist: ## Build the release archives into dist/
	scripts/dist.sh
