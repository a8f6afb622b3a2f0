apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux}
spec:
  sync: {kind: GitRepository, url: "https://example.com/fleet.git", ref: refs/heads/main, path: clusters/edge}
  kustomize:
    patches:
      - target: {kind: Kustomization}
        patch: '[{"op": "add", "path": "/spec/postBuild", "value": {"substitute": {"REGION": "north"}}}]'
