apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: blog}
spec:
  path: ./workloads/blog
  dependsOn:
    - {name: shop, namespace: flux-system}
