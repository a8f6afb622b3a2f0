# One value from Vault and one from a SOPS file, in three kinds of target. The short interval is for the demo.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: to-secret
spec:
  refreshInterval: 1s
  secretStoreRef: {name: vault}
  data:
    - secretKey: clientID
      remoteRef: {key: shop/oidc, property: clientID}
    - secretKey: issuer
      remoteRef: {key: settings.sops.yaml, property: issuer}
      sourceRef: {storeRef: {name: sops}}
  target:
    name: login
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: to-configmap
spec:
  refreshInterval: 1s
  secretStoreRef: {name: vault}
  data:
    - secretKey: clientID
      remoteRef: {key: shop/oidc, property: clientID}
    - secretKey: issuer
      remoteRef: {key: settings.sops.yaml, property: issuer}
      sourceRef: {storeRef: {name: sops}}
  target:
    name: login
    manifest: {apiVersion: v1, kind: ConfigMap}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: to-custom-resource
spec:
  refreshInterval: 1s
  secretStoreRef: {name: vault}
  data:
    - secretKey: clientID
      remoteRef: {key: shop/oidc, property: clientID}
    - secretKey: issuer
      remoteRef: {key: settings.sops.yaml, property: issuer}
      sourceRef: {storeRef: {name: sops}}
  target:
    name: login
    manifest: {apiVersion: example.com/v1, kind: OIDCClient}
    template:
      templateFrom:
        - target: spec
          literal: |
            clientID: {{ .clientID }}
            issuer: {{ .issuer }}
