#!/usr/bin/env bash
# Uses what `make dist` wrote, and a fresh clone, as a new user would: in an empty folder, with no cluster and no settings.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
version=${1:?usage: check-dist.sh VERSION}
dist=$checkout/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect TEXT COMMAND... fails unless the command succeeds and prints the text.
expect() {
  local output
  output=$("${@:2}")
  grep -qF -- "$1" <<<"$output" || { printf '%s printed no "%s":\n%s\n' "${*:2}" "$1" "$output" >&2; exit 1; }
}

# try_example INLAY EXAMPLES renders a custom resource, whose CRD makes one value text and another a number.
try_example() {
  local render=(env -i "$1" render "$2/custom-resource" --show-secrets --set 'shop/oidc={"clientID": "007", "lifetime": "3600", "host": "shop.example.com"}')
  expect 'clientID: "007"' "${render[@]}"
  expect 'tokenLifetimeSeconds: 3600' "${render[@]}"
  expect 'name: externalsecrets.external-secrets.io' env -i "$1" crds
}

echo "Checksums and platforms"
sums=$(cd "$dist" && shasum --algorithm 256 --check checksums.txt)
expect "inlay-$version.tgz: OK" echo "$sums"
for platform in {linux,darwin}_{amd64,arm64}; do
  name=inlay_${version}_$platform
  expect "$name.tar.gz: OK" echo "$sums"
  tar -xzf "$dist/$name.tar.gz"
  for setting in "GOOS=${platform%_*}" "GOARCH=${platform#*_}" CGO_ENABLED=0; do
    expect "$setting" go version -m "$name/inlay"
  done
done

echo "The binary from this platform's archive"
unpacked=$work/inlay_${version}_$(go env GOHOSTOS)_$(go env GOHOSTARCH)
expect "inlay $version " "$unpacked/inlay" version
try_example "$unpacked/inlay" "$unpacked/examples"
# shellcheck disable=SC2016 # The inner shell expands $0.
expect 'inlay' bash -c 'source "$0" && complete -p inlay' "$unpacked/completions/inlay.bash"

echo "The packaged chart"
expect "image: \"inlay:$version\"" "$checkout/bin/release-tools/helm" template inlay "$dist/inlay-$version.tgz" --values "$unpacked/examples/values.yaml"

echo "The binary from a fresh clone"
git -c advice.detachedHead=false clone --quiet "file://$checkout" clone
make --silent -C clone build
mv clone/bin/inlay clone/examples .
rm -rf clone
try_example "$work/inlay" examples

echo "Both binaries ran the example."
