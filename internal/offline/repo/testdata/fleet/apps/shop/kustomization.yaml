namespace: flux-system
resources: [ks.yaml]
transformers: [target.yaml]
