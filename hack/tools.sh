#!/usr/bin/env bash
# Installs the programs pinned in tools.txt from conda-forge, builds sops, and links them all as bin/tools.
# With the argument release-tools, it does the same for release-tools.txt, without sops.
# They live in the user's cache, so that every checkout shares them.
set -euo pipefail
cd "$(dirname "$0")/.."

name=${1:-tools}
pins=$({ cat "hack/$name.txt"; [ "$name" != tools ] || grep 'getsops/sops/v3 ' go.mod; } | cksum | cut -d' ' -f1)
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/inlay/$name-$pins

if [ ! -e "$prefix" ]; then
  installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "The programs in hack/$name.txt come from conda-forge. Install micromamba, mamba or conda, and run this again." >&2
    echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  }
  echo "Installing the programs in hack/$name.txt into $prefix" >&2
  # The link comes last, so a run that is cut off, or one in another checkout, never meets half an installation.
  fresh=$prefix.$$
  trap 'rm -rf "$fresh"' EXIT
  "$installer" create --yes --quiet --prefix "$fresh" --override-channels --channel conda-forge --file "hack/$name.txt" >&2
  [ "$name" != tools ] || go build -o "$fresh/bin/sops" github.com/getsops/sops/v3/cmd/sops
  trap - EXIT
  ln -sfn "$fresh" "$prefix"
fi

mkdir -p bin
ln -sfn "$prefix/bin" "bin/$name"
