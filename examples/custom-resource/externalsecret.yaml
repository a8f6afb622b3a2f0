apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: shop
spec:
  secretStoreRef: {name: vault}
  dataFrom:
    - extract: {key: shop/oidc}
  target:
    manifest: {apiVersion: example.com/v1, kind: OIDCClient}
    template:
      templateFrom:
        - target: spec
          # Each value is one scalar, of the type that the CRD gives its field.
          literal: |
            clientID: {{ .clientID }}
            tokenLifetimeSeconds: {{ .lifetime }}
            redirectURIs:
              - https://{{ .host }}/callback
