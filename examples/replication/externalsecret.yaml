# The short interval is for the demo.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: database
spec:
  refreshInterval: 1s
  secretStoreRef: {name: vault}
  dataFrom:
    - extract: {key: shop/database}
  target:
    rollout: true
    template:
      metadata:
        annotations:
          replizieren.dev/replicate: checkout
          inlay.dev/replica-deletion: Delete
