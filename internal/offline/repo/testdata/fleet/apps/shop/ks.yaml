apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop}
spec:
  path: ./workloads/shop
  components: [../../components/team]
  decryption: {provider: sops, secretRef: {name: sops-age}}
  postBuild:
    substitute:
      APP: shop
      # A secret passes through the child's definition.
      HOST: shop.${DOMAIN}
    substituteFrom:
      - {kind: ConfigMap, name: settings}
      # An ExternalSecret makes this one.
      - {kind: Secret, name: database}
