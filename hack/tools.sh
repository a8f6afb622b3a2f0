#!/usr/bin/env bash
# Installs the programs pinned in tools.txt from conda-forge, builds sops, and links them all as bin/tools.
# They live in the user's cache, so that every checkout shares them.
set -euo pipefail
cd "$(dirname "$0")/.."

pins=$({ cat hack/tools.txt; grep 'getsops/sops/v3 ' go.mod; } | cksum | cut -d' ' -f1)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/inlay/tools-$pins

if [ ! -e "$prefix/complete" ]; then
  installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "The tests and the demo get their servers from conda-forge. Install micromamba, mamba or conda, and run this again." >&2
    echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  }
  echo "Installing the test servers and clients into $prefix" >&2
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge --file hack/tools.txt >&2
  go build -o "$prefix/bin/sops" github.com/getsops/sops/v3/cmd/sops
  touch "$prefix/complete"
fi

mkdir -p bin
ln -sfn "$prefix/bin" bin/tools
