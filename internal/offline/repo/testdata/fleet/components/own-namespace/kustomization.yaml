apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: fleet-blog
replacements:
  - source: {kind: Kustomization, fieldPath: metadata.namespace}
    targets:
      - select: {kind: Kustomization}
        fieldPaths: [spec.targetNamespace]
        options: {create: true}
