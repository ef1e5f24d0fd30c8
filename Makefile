# For `make deploy`: the stack and its region, if not those that sam is configured with, and the parameters to change, such as
# PARAMETERS='AlarmEmail=ops@example.com Canary=true'.
STACK =
REGION =
PARAMETERS =
WHICH_STACK = $(STACK:%=--stack-name %) $(REGION:%=--region %)
# arm64 or x86_64. `make deploy` builds for the one that the stack has.
DEPLOYED_ARCH = $(if $(filter deploy,$(MAKECMDGOALS)),$(shell sam list stack-outputs $(WHICH_STACK) --output json 2>/dev/null | grep -o x86_64))
ARCH := $(or $(ARCH),$(DEPLOYED_ARCH),arm64)
FUNCTION ?= notify
# More flags for `go test`, such as -race, and for `sam deploy`, such as --no-confirm-changeset.
TESTFLAGS ?=
DEPLOYFLAGS ?=
# How long `make fuzz` runs each fuzz test, and a pattern for their names.
FUZZTIME ?= 10s
FUZZ ?= .
# Where `make vuln` reads the Go vulnerability database. A file:// URL of a copy also does.
VULNDB ?= https://vuln.go.dev
# What `make dist` builds the command for, and what it and `make deploy` call the release.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# `sam build` copies all of this folder but .git and .aws-sam, once for each function. So tools and archives are kept out of its way.
DIST ?= .aws-sam/dist
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/daozhang
LINTER_VERSION := v2.15.0
LINTER := $(TOOLS)/golangci-lint-$(LINTER_VERSION)/golangci-lint
VULNCHECK_VERSION := v1.10.0
VULNCHECK := $(TOOLS)/govulncheck-$(VULNCHECK_VERSION)/govulncheck
# Every tag that a file is built under, so that lint sees all files.
TAGS := conformance

FUNCTIONS := $(notdir $(wildcard functions/*))
GOARCH_arm64 := arm64
GOARCH_x86_64 := amd64
LAMBDA_GOARCH = $(or $(GOARCH_$(ARCH)),$(error ARCH must be arm64 or x86_64, and is "$(ARCH)"))
BUILD_LAMBDA = CGO_ENABLED=0 GOOS=linux GOARCH=$(LAMBDA_GOARCH) go build -trimpath -tags lambda.norpc -ldflags='-s -w'

.PHONY: demo dev test build install dist deploy invoke lint conformance fuzz vuln bench soak

demo:
	@go run ./tools/daozhang demo

dev:
	@go run ./tools/daozhang dev

test:
	go test -timeout 30m $(TESTFLAGS) ./...

build:
	go build -trimpath -ldflags='-s -w -X main.releaseVersion=$(VERSION)' -o bin/daozhang ./tools/daozhang
	for function in $(FUNCTIONS); do $(BUILD_LAMBDA) -o .aws-sam/functions/$$function/bootstrap ./functions/$$function/bootstrap || exit; done

install:
	go install -ldflags='-X main.releaseVersion=$(VERSION)' ./tools/daozhang

dist:
	@: $(LAMBDA_GOARCH)
	@go run ./tools/dist -version "$(VERSION)" -arch $(ARCH) -platforms "$(PLATFORMS)" -out "$(DIST)"

# The template that is deployed allows no architecture but the one built. If the stack has another, CloudFormation changes nothing.
# The prefix and the overrides are always given, even if empty, in place of any that a samconfig.toml has saved.
deploy:
	@: $(LAMBDA_GOARCH)
	mkdir -p .aws-sam
	sed '/^  Architecture:$$/,/AllowedValues:/{s/Default: .*/Default: $(ARCH)/;s/AllowedValues: .*/AllowedValues: [$(ARCH)]/;};s|0\.0\.0-unstamped|$(VERSION)|' template.yaml >.aws-sam/$(ARCH).yaml
	grep -qF 'AllowedValues: [$(ARCH)]' .aws-sam/$(ARCH).yaml
	ARCH=$(ARCH) sam build --template-file .aws-sam/$(ARCH).yaml --base-dir . --no-cached
	sam deploy $(WHICH_STACK) --s3-prefix daozhang --parameter-overrides '$(PARAMETERS)' $(DEPLOYFLAGS)

invoke:
	@go run ./tools/invoke $(FUNCTION)

# Packages that have files for other systems are checked once more, as macOS builds them.
lint:
	@test -x "$(LINTER)" || GOBIN="$$(dirname "$(LINTER)")" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	GOOS=linux go vet -tags $(TAGS) ./...
	GOOS=linux "$(LINTER)" run --build-tags $(TAGS) ./...
	@export GOOS=darwin; \
	folders=$$(GOOS=linux go list -tags $(TAGS) -f '{{if .IgnoredGoFiles}}{{.ImportPath}}{{end}}' ./... | sed 's/^daozhang/./'); \
	test -z "$$folders" || { go vet -tags $(TAGS) $$folders && "$(LINTER)" run --build-tags $(TAGS) $$folders; }

conformance:
	tools/test/conformance/run "$(TOOLS)"

# Go fuzzes one test at a time. A failure does not stop the others.
fuzz:
	@failed=; \
	for file in $$(grep -rl --include='*_test.go' '^func Fuzz' shared functions tools | sort); do \
	  for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file | grep -E '$(FUZZ)'); do \
	    echo "== $$name"; \
	    go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x ./$$(dirname $$file) || failed="$$failed $$name"; \
	  done; \
	done; \
	test -z "$$failed" || { echo "failed:$$failed" >&2; exit 1; }

vuln:
	@test -x "$(VULNCHECK)" || GOBIN="$$(dirname "$(VULNCHECK)")" go install golang.org/x/vuln/cmd/govulncheck@$(VULNCHECK_VERSION)
	"$(VULNCHECK)" -db "$(VULNDB)" ./...

bench:
	go run ./tools/bench $(BENCH)

soak:
	go run ./tools/test/soak $(SOAK)

# `sam build` calls build-<logical id>. OrderUpdateFunction, for one, is in functions/order-update.
build-%Function:
	$(BUILD_LAMBDA) -o "$(or $(ARTIFACTS_DIR),$(error ARTIFACTS_DIR must name the folder to build into))/bootstrap" ./functions/$(shell echo $* | sed 's/\(.\)\([A-Z]\)/\1-\2/g' | tr A-Z a-z)/bootstrap
