apiVersion: v2
name: inlay
description: Put values from secret stores into any Kubernetes object
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRDs have selectable fields, which older API servers do not serve by default.
kubeVersion: ">=1.31.0-0"
keywords: [secrets, vault, sops, external-secrets, gitops]
