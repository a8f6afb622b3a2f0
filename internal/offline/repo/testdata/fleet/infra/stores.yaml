apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: fleet}
spec:
  provider:
    sops:
      keysRef: {name: sops-age, namespace: flux-system}
      source:
        flux: {kind: GitRepository, name: flux-system, namespace: flux-system, path: ./vault}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: database, namespace: flux-system}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: fleet}
  dataFrom:
    - extract: {key: db.yaml}
