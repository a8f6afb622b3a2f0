installCRDs: true
crds:
  annotations: {}
