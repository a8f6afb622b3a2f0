crds:
  annotations: {}
