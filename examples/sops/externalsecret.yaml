apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: database
spec:
  secretStoreRef: {name: sops}
  dataFrom:
    - extract: {key: settings.sops.yaml, property: database}
