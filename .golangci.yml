version: "2"
run:
  timeout: 30m
  allow-serial-runners: true
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [inlay.dev/inlay]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, misspell, nilerr, nolintlint, revive, testifylint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '^internal/secrets/pipeline/|_test\.go$'}
  settings:
    forbidigo:
      forbid:
        - {pattern: '^(targets\.(Render|Validate)|values\.Read)$', msg: go through internal/secrets/pipeline so that no preview differs from the cluster}
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run cmd → internal/cli → internal/controller → pkg and the other internal packages → api.
      rules:
        api:
          files: ["**/api/**"]
          deny:
            - {pkg: inlay.dev/inlay/pkg, desc: the API depends on nothing else in the module}
            - {pkg: inlay.dev/inlay/internal, desc: the API depends on nothing else in the module}
        command-line:
          files: ["$all", "!**/cmd/**", "!**/internal/cli/**"]
          deny:
            - {pkg: inlay.dev/inlay/internal/cli, desc: only main starts the command line}
        controllers:
          files: ["$all", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: inlay.dev/inlay/internal/controller, desc: controllers meet through cluster objects; only the command line wires them}
        providers:
          files: ["$all", "!**/internal/cli/**", "!**/pkg/providers/**", "!**/internal/secrets/generators/*/**", "!$test"]
          deny:
            - {pkg: inlay.dev/inlay/pkg/providers/, desc: only the command line knows the providers; their SDKs are heavy}
        generators:
          files: ["$all", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: inlay.dev/inlay/internal/secrets/generators/, desc: only the command line knows the generators}
        offline:
          files: ["$all", "!**/internal/cli/**", "!**/internal/offline/**", "!$test"]
          deny:
            - {pkg: inlay.dev/inlay/internal/offline/render, desc: the controllers need nothing of the offline commands}
            - {pkg: inlay.dev/inlay/internal/offline/check, desc: the controllers need nothing of the offline commands}
            - {pkg: inlay.dev/inlay/internal/offline/repo, desc: the controllers need nothing of the offline commands}
        test-support:
          files: ["$all", "!$test", "!**/hack/**", "!**/e2e/**", "!**/internal/testenv/**", "!**/*test/**"]
          deny:
            - {pkg: inlay.dev/inlay/internal/testenv, desc: the product starts no test servers}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
