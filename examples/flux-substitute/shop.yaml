# Flux's kustomize-controller and Inlay's Kustomization controller both serve this.
# The GitRepository holds the files in the folder repository.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: GitRepository, name: shop}
  targetNamespace: shop
  postBuild:
    substituteFrom:
      - {kind: ConfigMap, name: cluster-settings}
