apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: edge, namespace: flux-system}
spec:
  sources:
    - {alias: fleet, kind: GitRepository, name: flux-system}
  artifacts:
    - name: edge
      copy:
        - {from: "@fleet/workloads/edge/**", to: "@artifact/site/"}
