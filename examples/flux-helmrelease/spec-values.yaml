# Merges straight into the HelmRelease's spec.values, where all who can read the HelmRelease see it.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: shop-client-id
spec:
  secretStoreRef: {name: vault}
  data:
    - secretKey: clientID
      remoteRef: {key: shop/helm, property: clientID}
  target:
    name: shop
    manifest: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}
    creationPolicy: Merge
    template:
      templateFrom:
        - target: spec.values
          # Helm values have no schema. The quotes keep an ID of digits a string.
          literal: |
            oidc:
              clientID: "{{ .clientID }}"
