PKGS ?= ./...
TIMEOUT ?= 20m
VERSION ?= $(shell hack/version.sh)
SOAK ?= 10m
SEED ?= $(shell date +%s)
CRDS := internal/kube/crds/manifests
CHART := helm/inlay

# These leave out kustomize's Go plugins and the gRPC client of Google Cloud Storage, which Inlay never runs. .goreleaser.yaml has them too.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support,disable_grpc_modules

.PHONY: build demo test race soak bench lint lint-chart lint-release generate check-generated dist check-dist tools release-tools

build: ## Write bin/inlay
	go build -ldflags '-s -w -X inlay.dev/inlay/internal/version.Version=$(VERSION)' -o bin/inlay ./cmd/inlay

demo: tools build ## Carry Vault and SOPS values into targets, a Flux Kustomization, copies and a restart, and undo a bad rotation, on real servers on loopback
	@go build -o bin/demo ./hack/demo
	@bin/demo

# lint runs go vet. The tests spend much of their time waiting for servers, so more run at once than two cores would suggest.
# The API servers inherit GOGC, and spend less time collecting.
test: tools build ## Run every test, against real servers on loopback
	GOGC=400 go test -count=1 -vet=off -p 3 -parallel 6 -timeout $(TIMEOUT) $(PKGS)

# The variable reaches the build of bin/inlay too, which the end-to-end tests run.
race: ## Run every test under the race detector
	GOFLAGS=-race $(MAKE) test TIMEOUT=60m

soak: tools build ## Run the model test and the fault test, each for SOAK, with SEED
	go test -count=1 -vet=off -v -run '^TestModel$$' -timeout 0 ./internal/controller/externalsecret -soak $(SOAK) -seed $(SEED)
	go test -count=1 -vet=off -v -run '^TestFaults$$' -timeout 0 ./e2e -soak $(SOAK) -seed $(SEED)

bench: tools build ## Measure the workload of docs/performance.md
	go test -run '^$$' -bench . -benchtime 1x -timeout 60m ./bench

lint: tools ## Run golangci-lint, which includes go vet
	bin/tools/golangci-lint run $(PKGS)

lint-chart: tools ## Run helm lint
	bin/tools/helm lint --strict --quiet $(CHART)

lint-release: release-tools ## Run actionlint on the workflows, and check GoReleaser's settings
	bin/release-tools/actionlint
	bin/release-tools/goreleaser check

generate: tools ## Write the deep-copy methods, the CRDs, the chart's copy of them, Flux's schemas, and the field reference
	rm -f $(CRDS)/*.yaml $(CHART)/files/crds/*.yaml
	go tool controller-gen object crd paths=./api/... output:crd:dir=$(CRDS)
	go run ./hack/finishcrds $(CRDS)/*external-secrets.io_*.yaml
	cp $(CRDS)/*.yaml $(CHART)/files/crds/
	go run ./hack/apidoc $(CRDS)/*.yaml >docs/api.md
	go run ./hack/fluxschemas >internal/offline/apischema/flux.jsonl

check-generated: generate ## Fail if a generated file is out of date
	@test -z "$$(git status --porcelain | tee -a /dev/stderr)" || { echo "Run make generate and commit the result." >&2; exit 1; }

# As a snapshot, GoReleaser needs no tag or remote and publishes nothing.
dist: release-tools build ## Write the archives, the packaged chart and their checksums to dist/
	rm -rf bin/dist
	mkdir -p bin/dist/completions
	bin/inlay completion bash >bin/dist/completions/inlay.bash
	bin/inlay completion zsh >bin/dist/completions/_inlay
	bin/inlay completion fish >bin/dist/completions/inlay.fish
	bin/release-tools/helm package $(CHART) --version $(VERSION) --app-version $(VERSION) --destination bin/dist
	VERSION=$(VERSION) bin/release-tools/goreleaser release --snapshot --clean --parallelism 1 --timeout 3h
	cp bin/dist/*.tgz dist/

check-dist: dist ## Run an example with the binary from an archive, and with one built from a fresh clone
	hack/check-dist.sh $(VERSION)

tools: ## Install the pinned servers and clients, and link them as bin/tools
	@hack/tools.sh

release-tools: ## Install the pinned release programs, and link them as bin/release-tools
	@hack/tools.sh release-tools
