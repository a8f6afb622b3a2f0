apiVersion: builtin
kind: NamespaceTransformer
metadata: {name: target, namespace: fleet-shop}
unsetOnly: true
fieldSpecs:
  - {kind: Kustomization, path: spec/targetNamespace, create: true}
