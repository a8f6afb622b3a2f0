#!/usr/bin/env bash
# Prints the checkout's version, in the form that Helm and image tags both take: 1.2.3 at the tag v1.2.3,
# and otherwise the chart's version with the commit, as in 0.1.0-g1a2b3c4.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^version: //p' helm/inlay/Chart.yaml)
if [ ! -e .git ]; then
  echo "$version"
elif tag=$(git describe --tags --match 'v[0-9]*' --exact-match --dirty 2>/dev/null); then
  echo "${tag#v}"
else
  echo "$version-g$(git describe --always --exclude '*' --dirty)"
fi
