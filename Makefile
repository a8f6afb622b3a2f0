PKGS ?= ./...
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
CRDS := internal/crds/manifests
CHART := helm/inlay

.PHONY: build demo test lint lint-chart generate check-generated tools

build: ## Write bin/inlay
	go build -ldflags '-s -w -X inlay.dev/inlay/internal/cli.version=$(VERSION)' -o bin/inlay ./cmd/inlay

demo: tools build ## Sync Vault and SOPS values into three kinds of target and a Flux Kustomization, on real servers on loopback
	@go build -o bin/demo ./hack/demo
	@bin/demo

# lint runs go vet. The tests spend much of their time waiting for servers, so more run at once than two cores would suggest.
test: tools build ## Run every test, against real servers on loopback
	go test -count=1 -vet=off -p 3 -parallel 6 -timeout 20m $(PKGS)

lint: tools ## Run golangci-lint, which includes go vet
	bin/tools/golangci-lint run $(PKGS)

lint-chart: tools ## Run helm lint
	bin/tools/helm lint --strict --quiet $(CHART)

generate: ## Write the deep-copy methods, the CRDs, the chart's copy of them, and the field reference
	rm -f $(CRDS)/*.yaml $(CHART)/files/crds/*.yaml
	go tool controller-gen object crd paths=./api/... output:crd:dir=$(CRDS)
	go run ./hack/servebeta $(CRDS)/external-secrets.io_*.yaml
	cp $(CRDS)/*.yaml $(CHART)/files/crds/
	go run ./hack/apidoc $(CRDS)/*.yaml >docs/api.md

check-generated: generate ## Fail if a generated file is out of date
	@test -z "$$(git status --porcelain | tee /dev/stderr)" || { echo "Run make generate and commit the result." >&2; exit 1; }

tools: ## Install the pinned servers and clients, and link them as bin/tools
	@hack/tools.sh
