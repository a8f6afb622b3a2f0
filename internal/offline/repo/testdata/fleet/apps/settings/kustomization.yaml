namespace: flux-system
configMapGenerator:
  - name: settings
    literals: [REPLICAS=3]
    options: {disableNameSuffixHash: true}
