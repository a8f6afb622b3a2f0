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
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, nolintlint, revive, testifylint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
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
          files: ["$all", "!**/internal/cli/**", "!**/pkg/providers/**", "!$test"]
          deny:
            - {pkg: inlay.dev/inlay/pkg/providers/, desc: only the command line knows the providers; their SDKs are heavy}
        test-support:
          files: ["$all", "!$test", "!**/hack/**", "!**/e2e/**", "!**/internal/testenv/**", "!**/*test/**"]
          deny:
            - {pkg: inlay.dev/inlay/internal/testenv, desc: the product starts no test servers}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
