# Run by `make dist`, which sets VERSION and first writes the chart and the completion scripts to bin/dist.
version: 2
project_name: inlay
snapshot:
  version_template: "{{ .Env.VERSION }}"
builds:
  - main: ./cmd/inlay
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [kustomize_disable_go_plugin_support, disable_grpc_modules]
    ldflags: ["-s -w -X inlay.dev/inlay/internal/version.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs
      - examples
      - {src: bin/dist/completions/*, dst: completions, strip_parent: true}
checksum:
  name_template: checksums.txt
  extra_files:
    - glob: bin/dist/*.tgz
changelog:
  disable: true
release:
  disable: true
