apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  # This folder has no kustomization file.
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn:
    - name: ${CLUSTER}-infra
  postBuild:
    substituteFrom:
      # The Kustomization makes this one itself.
      - {kind: ConfigMap, name: settings, optional: true}
      - {kind: Secret, name: cluster-secrets}
  # The children are incomplete without it.
  patches:
    - target: {group: kustomize.toolkit.fluxcd.io, kind: Kustomization}
      patch: |
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: any}
        spec:
          interval: 1h
          prune: true
          sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
