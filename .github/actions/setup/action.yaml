name: Set up
description: Installs Go and micromamba, with which make installs the rest
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
