#!/bin/sh
# Encrypts a YAML file as settings.sops.yaml, and puts that and its age key into a namespace.
# The key is sops.agekey in the current folder, and is made if it is missing. Never commit it.
set -eu
namespace=${1:?usage: publish.sh NAMESPACE FILE} file=${2:?usage: publish.sh NAMESPACE FILE}

[ -f sops.agekey ] || age-keygen -o sops.agekey
sops encrypt --age "$(age-keygen -y sops.agekey)" --output settings.sops.yaml "$file"

put() { kubectl create "$@" --dry-run=client --output yaml | kubectl apply --server-side --namespace "$namespace" --filename -; }
put secret generic sops-keys --from-file sops.agekey
put configmap encrypted --from-file settings.sops.yaml
