apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: client-id
spec:
  secretStoreRef: {name: vault}
  data:
    - secretKey: clientID
      remoteRef: {key: shop/oidc, property: clientID}
  target:
    manifest: {apiVersion: v1, kind: ConfigMap}
    serviceAccountName: target-writer
