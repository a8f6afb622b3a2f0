apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSetInputProvider
metadata:
  name: harbour
  labels: {sites: all}
spec:
  type: Static
  defaultValues: {site: Old Harbour}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: sites}
spec:
  inputs:
    - site: airport
  inputsFrom:
    - selector:
        matchLabels: {sites: all}
  resources:
    - apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata:
        name: << inputs.site | slugify >>
        namespace: flux-system
      spec:
        interval: 1h
        prune: true
        path: ./site
        sourceRef: {kind: ExternalArtifact, name: edge}
        targetNamespace: << inputs.site | slugify >>
        postBuild:
          substitute:
            SITE: << inputs.site >> in the ${REGION}
