apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: vendor, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: OCIRepository, name: vendor}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: vendor, namespace: flux-system}
spec: {interval: 1h, url: "oci://registry.example.com/vendor"}
